//! Small words that show a language which detectors miss: they know Hindi and Urdu only in their
//! own scripts, and take Tagalog for the English that it is mostly mixed with.

use whatlang::Lang;

const HINDUSTANI: &str = "aap abhi apna apne aur baat bahut bhai bhi gaya gaye hain hai hoga hota \
    hote hua hum hun isliye iske jab jaise ka kab kaise kar karna karne karo ke ki kisi kiya ko koi \
    kuch kya kyun lekin liye mein mujhe nahi nahin nhi phir raha rahe rahi sab sakta sirf tha thi \
    toh tum unko usko wala wale woh yeh";
const TAGALOG: &str = "ako ang ano ayaw bakit daw dahil dito hindi ikaw ito kasi kayo ko kung lang \
    mag mga muna naman namin natin ng nga ngayon nila niya nyo pag rin sa sana sila siya talaga \
    tayo wala yan yung";

/// Those of a language, with spaces between them. Most languages need none.
pub(super) fn of(language: Lang) -> &'static str {
    match language {
        Lang::Hin | Lang::Urd => HINDUSTANI,
        Lang::Tgl => TAGALOG,
        _ => "",
    }
}
