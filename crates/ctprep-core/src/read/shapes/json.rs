//! The shapes of JSON records. Pages and wrappers around them need no entry.

use super::{LABEL_STUDIO, REDDIT, Shape};
use crate::read::fields::Field::*;
use crate::read::forms::Form::*;

const FLAT_TEXT: &str = "full_text|text|tweet|content|body|sentence|post|message|comment|review";

pub(in crate::read) static JSON: &[Shape] = &[
    Shape { marks: &["id_str"], ..Shape::named("Twitter v1.1") },
    Shape {
        marks: &["edit_history_tweet_ids|edit_history_post_ids|public_metrics|reply_settings|\
                  referenced_tweets|referenced_posts|note_post"],
        ..Shape::named("X v2")
    },
    Shape { marks: &["rawContent|renderedContent"], ..Shape::named("snscrape") },
    Shape {
        marks: &["tweet", "tweet.full_text", "tweet.id_str"],
        places: &[
            (Text, "tweet.retweeted_status.full_text|tweet.full_text", Plain),
            (Id, "tweet.id_str", Plain),
            (Time, "tweet.created_at", Plain),
            (Language, "tweet.lang", Plain),
            (Original, "tweet.retweeted_status.id_str", Plain),
        ],
        ..Shape::named("X personal archive")
    },
    Shape {
        marks: &["rest_id|legacy", "legacy.full_text"],
        places: &[
            (
                Text,
                "legacy.retweeted_status_result.result.note_tweet.note_tweet_results.result.text|\
                 legacy.retweeted_status_result.result.legacy.full_text|\
                 legacy.retweeted_status_result.result.tweet.legacy.full_text|\
                 note_tweet.note_tweet_results.result.text|legacy.full_text",
                Plain,
            ),
            (Id, "rest_id|legacy.id_str", Plain),
            (Time, "legacy.created_at", Plain),
            (Language, "legacy.lang", Plain),
            (
                Original,
                "legacy.retweeted_status_result.result.rest_id|\
                 legacy.retweeted_status_result.result.tweet.rest_id|legacy.retweeted_status_id_str",
                Plain,
            ),
        ],
        wrapper: Some(("nav_index|source_platform", "data")),
        ..Shape::named("X's web app (Zeeschuimer)")
    },
    Shape {
        marks: &["verb|postedTime", "verb", "body|object.id"],
        places: &[
            (Text, "object.long_object.body|object.body|long_object.body|body", Plain),
            (Id, "id|object.id", LastNumber),
            (Time, "postedTime", Plain),
            (Language, "twitter_lang|gnip.language.value", Plain),
            (Retweet, "verb=share", Plain),
            (Original, "object.id", LastNumber),
        ],
        only: "verb=post|verb=share|verb=delete",
        deleted: "verb=delete",
        ..Shape::named("Gnip activities")
    },
    Shape {
        marks: &["spoiler_text|reblog|reblogs_count|spoilerText", "content"],
        places: &[
            (Text, "reblog.content|content", Html),
            (Id, "id", Plain),
            (Time, "created_at|createdAt", Plain),
            (Language, "reblog.language|language", Plain),
            (Original, "reblog.id", Plain),
        ],
        ..Shape::named("Mastodon")
    },
    Shape {
        marks: &["cc", "actor", "object", "published"],
        places: &[
            (Text, "object.content", Html),
            (Id, "object.id", LastNumber),
            (Time, "published", Plain),
            (Language, "object.contentMap", FirstKey),
        ],
        only: "object.to=https://www.w3.org/ns/activitystreams#Public|\
               object.cc=https://www.w3.org/ns/activitystreams#Public",
        note: "boosts, private messages and posts for followers only are not read",
        ..Shape::named("Mastodon's archive")
    },
    Shape {
        marks: &["did", "commit.collection|collection"],
        places: &[
            (Text, "commit.record.text|record.text", Plain),
            (Id, "commit.rkey|rkey", Plain),
            (Time, "commit.record.createdAt|record.createdAt", Plain),
            (Language, "commit.record.langs|record.langs", Plain),
        ],
        only: "commit.collection=app.bsky.feed.post|collection=app.bsky.feed.post",
        deleted: "commit.operation=delete|operation=delete|action=delete",
        owner: "did",
        wrapper: Some(("payload", "payload")),
        ..Shape::named("Bluesky Jetstream")
    },
    Shape {
        marks: &["record|post", "record.text|post.record.text", "uri|post.uri"],
        places: &[
            (Text, "record.text|post.record.text", Plain),
            (Id, "uri|post.uri", Address),
            (
                Time,
                "record.createdAt|record.created_at|post.record.createdAt|post.record.created_at",
                Plain,
            ),
            (Language, "record.langs|post.record.langs", Plain),
            (Retweet, "reason.by", Plain),
            (Original, "post.uri", Address),
        ],
        replies: "replies",
        ..Shape::named("Bluesky post views")
    },
    REDDIT,
    Shape {
        marks: &["date_unixtime|text_entities|from_id|actor_id", "type", "date", "text"],
        places: &[
            (Text, "text", Pieces),
            (Id, "id", PerChat),
            (Time, "date_unixtime|date", Plain),
            (Retweet, "forwarded_from=*", Plain),
        ],
        only: "type=message",
        ..Shape::named("Telegram Desktop")
    },
    Shape {
        marks: &[
            "snippet",
            "snippet.textOriginal|snippet.textDisplay|snippet.topLevelComment.snippet.textOriginal|\
             snippet.topLevelComment.snippet.textDisplay",
        ],
        places: &[
            (Text, "snippet.textOriginal|snippet.topLevelComment.snippet.textOriginal", Plain),
            (Text, "snippet.textDisplay|snippet.topLevelComment.snippet.textDisplay", Html),
            (Id, "snippet.topLevelComment.id|id", Plain),
            (Time, "snippet.publishedAt|snippet.topLevelComment.snippet.publishedAt", Plain),
        ],
        replies: "replies",
        ..Shape::named("YouTube API")
    },
    Shape {
        marks: &["votes|time_parsed", "cid", "text"],
        places: &[(Text, "text", Plain), (Id, "cid", Plain), (Time, "time_parsed", Plain)],
        note: "its times are estimates, from words such as \"2 years ago\"",
        ..Shape::named("youtube-comment-downloader")
    },
    Shape {
        marks: &["text_raw|mblogid|reposts_count|attitudes_count", "text_raw|text"],
        places: &[
            (Text, "longText.longTextContent|text_raw", Plain),
            (Text, "text", Html),
            (Id, "idstr|id|mid", Plain),
            (Time, "full_created_at|created_at", Beijing),
            (Original, "retweeted_status.id|retweet.id", Plain),
        ],
        ..Shape::named("Weibo")
    },
    Shape {
        marks: &["taken_at", "pk", "caption"],
        places: &[
            (Text, "caption.text|caption", Plain),
            (Id, "pk", Plain),
            (Time, "taken_at", Plain),
        ],
        ..Shape::named("Instagram's web app (Zeeschuimer)")
    },
    Shape { marks: &["Comments"], ..Shape::named("doccano") },
    Shape {
        marks: &["annotations|completions", "data"],
        places: &[
            (
                Text,
                "data.full_text|data.text|data.tweet|data.content|data.body|data.sentence|\
                 data.post|data.message|data.comment|data.review",
                Guessed,
            ),
            (Id, "id", Counted),
            (Label, "annotations|completions", Choices),
        ],
        ..Shape::named("Label Studio")
    },
    Shape {
        marks: &["annotation_id", "lead_time", FLAT_TEXT],
        places: &[
            (Text, FLAT_TEXT, Guessed),
            (Id, "tweet_id", Plain),
            (Id, "id", Counted),
            (Time, "timestamp|datetime|date", Plain),
            (Language, "lang|language", Plain),
        ],
        ..LABEL_STUDIO
    },
    Shape {
        marks: &["_input_hash|_task_hash", "answer", "text"],
        places: &[
            (Text, "text", Plain),
            (Id, "id|meta.id", Counted),
            (Label, "accept|label", Plain),
            (Answer, "answer", Plain),
        ],
        ..Shape::named("Prodigy")
    },
];
