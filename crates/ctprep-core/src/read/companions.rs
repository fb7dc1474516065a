//! Files that lie beside posts and hold none: logs, notes, pictures, and the rest of an export.

/// Endings of pictures, sound, fonts, pages and programs.
const NO_DATA: &str = "png jpg jpeg gif webp svg ico bmp heic tgs mp4 mov webm m4a mp3 ogg wav \
    ttf otf woff woff2 eot css html htm pdf docx pptx md rst rmd py pyc ipynb r sh yml yaml toml ini";
const EXPORTS: &str = "json jsonl ndjson js csv tsv parquet xlsx";
const NOTES: &str = "notes note todo query queries keywords changelog requirements codebook about";

/// Text with no more lines than this is taken for notes, where it lies beside exports.
const MOST_LINES_OF_NOTES: usize = 30;

/// The parts of a file's name between its dots, in lower case.
fn parts(path: &str) -> Vec<String> {
    path.rsplit('/').next().unwrap_or(path).split('.').map(str::to_ascii_lowercase).collect()
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

/// Whether something in a folder or an archive is not worth opening.
pub(super) fn is_clutter(name: &str) -> bool {
    let parts = parts(name);
    // Excel keeps `~$name.xlsx` while a workbook is open.
    ["", "__macosx", "_success", "thumbs", "readme", "license", "licence"].contains(&&*parts[0])
        || name.starts_with("~$")
}

/// Whether a file in a folder or an archive has an ending that no file of posts has.
pub(super) fn is_no_data(path: &str) -> bool {
    parts(path)[1..].last().is_some_and(|ending| is_among(NO_DATA, ending))
}

/// Whether a file's name is that of a table or of JSON.
pub(super) fn is_export(path: &str) -> bool {
    parts(path)[1..].iter().any(|ending| is_among(EXPORTS, ending))
}

/// Whether a file's name is one that people give to notes.
pub(super) fn is_named_notes(path: &str) -> bool {
    is_among(NOTES, &parts(path)[0]) && !is_export(path)
}

/// Whether a text with no header is notes, given that it lies beside exports.
pub(super) fn is_notes(path: &str, text: &[u8], is_whole: bool) -> bool {
    let is_short = is_whole && lines(text).nth(MOST_LINES_OF_NOTES).is_none();
    is_named_notes(path) || is_short && !is_export(path)
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty())
}

/// Whether a text with no header is a log, by its name or by the levels that start its lines.
pub(super) fn is_log(path: &str, text: &[u8]) -> bool {
    const LEVELS: [&[u8]; 6] = [b"INFO", b"DEBUG", b"WARN", b"WARNING", b"ERROR", b"CRITICAL"];
    let has_level = |line: &&[u8]| {
        let mut words = line[..line.len().min(60)].split(|byte| !byte.is_ascii_alphabetic());
        words.any(|word| LEVELS.contains(&word))
    };
    let (parts, first) = (parts(path), || lines(text).take(20));
    parts[1..].iter().any(|ending| ending == "log")
        || parts == ["nohup", "out"]
        || first().count() > 1 && 5 * first().filter(has_level).count() >= 4 * first().count()
}

/// academictwitteR saves what a page includes, other people's tweets too, in files of their own.
pub(super) fn is_includes(path: &str) -> bool {
    let parts = parts(path);
    let number = ["users_", "errors_"].iter().find_map(|start| parts[0].strip_prefix(start));
    number.is_some_and(|number| number.len() > 8 && number.bytes().all(|b| b.is_ascii_digit()))
        && parts.get(1).is_some_and(|ending| ending == "json")
}

/// A script of X's personal archive, such as `window.YTD.tweets.part0 = [...]`.
pub(super) enum Script {
    /// The account's posts, whose JSON starts here.
    Posts(usize),
    /// Likes, private messages, deleted posts, or the program that shows them.
    Other,
}

pub(super) fn script(path: &str, text: &[u8]) -> Option<Script> {
    let holds_posts = ["tweets", "tweet", "community_tweet"]
        .map(|name| format!("window.YTD.{name}."))
        .iter()
        .map(String::as_str)
        .chain(["Grailbird.data.tweets_"])
        .any(|start| text.starts_with(start.as_bytes()));
    if holds_posts {
        return memchr::memchr(b'=', text).map(|at| Script::Posts(at + 1));
    }
    let is_json = matches!(text.trim_ascii_start(), [b'[' | b'{', ..]);
    let is_program = parts(path)[1..].last().is_some_and(|ending| ending == "js") && !is_json;
    (is_program || text.starts_with(b"window.YTD.")).then_some(Script::Other)
}
