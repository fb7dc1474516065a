//! A tweet as the v1.1 stream delivered it, with every field that made it 6 KB.

use std::fmt::{self, Write};

use chrono::DateTime;
use fastrand::Rng;

use crate::text::{name, short_link};
use crate::{Archive, Kind};

const FIRST_SECOND: i64 = 1_583_020_800;
const TWEETS_PER_SECOND: u64 = 20;
const FIRST_ID: u64 = 1_233_904_784_000_000_000;
const CLIENTS: [&str; 3] = ["Twitter for iPhone", "Twitter for Android", "Twitter Web App"];

/// A JSON string with only ASCII in it, as Python writes one.
struct Escaped<'a>(&'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_char('"')?;
        let mut done = 0;
        for (at, special) in self.0.match_indices(|c: char| !c.is_ascii() || c == '\n' || c == '"')
        {
            f.write_str(&self.0[done..at])?;
            match special {
                "\n" => f.write_str("\\n")?,
                _ => special.encode_utf16().try_for_each(|unit| write!(f, "\\u{unit:04x}"))?,
            }
            done = at + special.len();
        }
        write!(f, "{}\"", &self.0[done..])
    }
}

fn time(second: i64) -> impl fmt::Display {
    DateTime::from_timestamp(second, 0).unwrap_or_default().format("%a %b %d %T +0000 %Y")
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(139) {
        Some((at, _)) => format!("{}…", &text[..at]),
        None => text.to_owned(),
    }
}

pub(crate) fn push_tweet(archive: &Archive, number: u64, out: &mut String) {
    tweet(archive, number, true, out).expect("writing to memory");
}

fn tweet(archive: &Archive, number: u64, may_quote: bool, out: &mut String) -> fmt::Result {
    let (kind, random) = (archive.kind(number), &mut archive.random(number, 3));
    let (mut tens, mut second) = (random.u64(..100_000), number / TWEETS_PER_SECOND);
    if let Some(topic) = archive.topic {
        tens = tens - tens % 10 + u64::from(archive.is_about_topic(number));
        second = topic.second(number);
    }
    let id = FIRST_ID + number * 1_000_000 + tens * 10 + kind as u64;
    let second = FIRST_SECOND + second as i64;
    let lang =
        if kind == Kind::Foreign { ["es", "fr", "pt", "und"][random.usize(..4)] } else { "en" };
    write!(out, r#"{{"created_at": "{}", "id": {id}, "id_str": "{id}", "text": "#, time(second))?;
    if archive.slim {
        let text = match (kind, archive.topic) {
            (Kind::Retweet, None) => "RT @a: covid".into(),
            (Kind::Retweet, Some(_)) => format!("RT @a: {}", archive.text(number)),
            _ => archive.text(number),
        };
        return write!(out, r#"{}, "lang": "{lang}"}}"#, Escaped(&text));
    }

    let original = (kind == Kind::Retweet).then(|| match archive.topic {
        Some(_) => archive.source(number),
        None => archive.earlier(number, random),
    });
    let full = match original {
        Some(original) => format!("RT @{}: {}", name(random), archive.text(original)),
        None => archive.text(number),
    };
    let short = shortened(&full);
    let truncated = short != full && original.is_none();
    write!(
        out,
        r#"{}, "source": "<a href=\"https://example.com/download\" rel=\"nofollow\">{}</a>", "truncated": {truncated}"#,
        Escaped(&short),
        CLIENTS[random.usize(..CLIENTS.len())],
    )?;
    for field in ["status_id", "status_id_str", "user_id", "user_id_str", "screen_name"] {
        write!(out, r#", "in_reply_to_{field}": null"#)?;
    }
    user(archive, random, out)?;
    out.push_str(r#", "geo": null, "coordinates": null, "place": null, "contributors": null"#);
    let quoted =
        (may_quote && number > 0 && random.u8(..100) < 13).then(|| archive.earlier(number, random));
    for (field, inner) in [("retweeted_status", original), ("quoted_status", quoted)] {
        if let Some(inner) = inner {
            write!(out, r#", "{field}": "#)?;
            tweet(archive, inner, field == "retweeted_status", out)?;
        }
    }
    write!(out, r#", "is_quote_status": {}"#, quoted.is_some())?;
    if truncated {
        let length = full.chars().count();
        write!(
            out,
            r#", "extended_tweet": {{"full_text": {}, "display_text_range": [0, {length}]"#,
            Escaped(&full)
        )?;
        entities(&full, random, out)?;
        out.push('}');
    }
    for field in ["quote", "reply", "retweet", "favorite"] {
        write!(out, r#", "{field}_count": {}"#, if may_quote { 0 } else { count(random) })?;
    }
    entities(&short, random, out)?;
    write!(
        out,
        r#", "favorited": false, "retweeted": false, "filter_level": "low", "lang": "{lang}"}}"#
    )
}

fn count(random: &mut Rng) -> u32 {
    random.u32(..) >> random.u32(14..28)
}

fn user(archive: &Archive, random: &mut Rng, out: &mut String) -> fmt::Result {
    let (id, handle) = (random.u64(..) >> random.u32(4..38), name(random));
    let about: Vec<String> =
        (0..random.usize(..48)).map(|_| archive.lexicon.word(count(random) as usize)).collect();
    write!(
        out,
        r#", "user": {{"id": {id}, "id_str": "{id}", "name": "{}", "screen_name": "{handle}", "location": "{}", "url": null, "description": {}, "translator_type": "none", "protected": false, "verified": false"#,
        name(random),
        name(random),
        Escaped(&about.join(" ")),
    )?;
    for field in ["followers", "friends", "listed", "favourites", "statuses"] {
        write!(out, r#", "{field}_count": {}"#, count(random))?;
    }
    let joined = time(FIRST_SECOND - random.i64(0..400_000_000));
    write!(
        out,
        r#", "created_at": "{joined}", "utc_offset": null, "time_zone": null, "geo_enabled": {}, "lang": null, "contributors_enabled": false, "is_translator": false"#,
        random.bool()
    )?;
    let themed = random.u8(..3) == 0;
    for field in ["background", "link", "sidebar_border", "sidebar_fill", "text"] {
        write!(
            out,
            r#", "profile_{field}_color": "{:06X}""#,
            if themed { random.u32(..) >> 8 } else { 0xC0DEED }
        )?;
    }
    let (theme, picture) = (random.u8(1..4), format!("{}/{}", name(random), name(random)));
    for (suffix, scheme) in [("", "http"), ("_https", "https")] {
        write!(
            out,
            r#", "profile_background_image_url{suffix}": "{scheme}://example.com/images/themes/theme{theme}/bg.png", "profile_image_url{suffix}": "{scheme}://example.com/profile_images/{picture}_normal.jpg""#
        )?;
    }
    write!(
        out,
        r#", "profile_banner_url": "https://example.com/profile_banners/{id}/{}", "profile_background_tile": false, "profile_use_background_image": true, "default_profile": {}, "default_profile_image": false, "following": null, "follow_request_sent": null, "notifications": null}}"#,
        name(random),
        !themed,
    )
}

fn entities(text: &str, random: &mut Rng, out: &mut String) -> fmt::Result {
    out.push_str(r#", "entities": {"symbols": []"#);
    for (field, start) in [("hashtags", "#"), ("urls", "https:"), ("user_mentions", "@")] {
        write!(out, r#", "{field}": ["#)?;
        for (number, word) in text.split(' ').filter(|word| word.starts_with(start)).enumerate() {
            let (at, id) = (word.as_ptr().addr() - text.as_ptr().addr(), random.u32(..));
            let (comma, end, word) =
                (if number > 0 { ", " } else { "" }, at + word.len(), Escaped(word));
            write!(out, r#"{comma}{{"indices": [{at}, {end}], "#)?;
            match start {
                "#" => write!(out, r#""text": {word}}}"#),
                "@" => write!(
                    out,
                    r#""screen_name": {word}, "name": {word}, "id": {id}, "id_str": "{id}"}}"#
                ),
                _ => write!(
                    out,
                    r#""url": {word}, "expanded_url": "https://example.com/{}", "display_url": {word}}}"#,
                    name(random)
                ),
            }?;
        }
        out.push(']');
    }
    if text.contains("https:") && random.u8(..5) < 2 {
        media(random, out)?;
    }
    out.write_char('}')
}

fn media(random: &mut Rng, out: &mut String) -> fmt::Result {
    let (id, file, link) = (random.u64(..) >> 3, name(random), short_link(random));
    let (width, height) = (random.u32(400..2000), random.u32(400..2000));
    for field in ["media", "extended_media"] {
        write!(
            out,
            r#", "{field}": [{{"id": {id}, "id_str": "{id}", "media_url": "http://example.com/media/{file}.jpg", "media_url_https": "https://example.com/media/{file}.jpg", "url": "{link}", "expanded_url": "https://example.com/status/{id}/photo/1", "type": "photo", "sizes": {{"thumb": {{"w": 150, "h": 150, "resize": "crop"}}"#
        )?;
        for size in ["small", "medium", "large"] {
            write!(out, r#", "{size}": {{"w": {width}, "h": {height}, "resize": "fit"}}"#)?;
        }
        out.push_str("}}]");
    }
    Ok(())
}
