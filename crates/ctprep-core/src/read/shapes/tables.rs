//! The shapes of tables. Names match whatever their case, spaces and underscores.

use super::{LABEL_STUDIO, REDDIT, Shape};
use crate::read::fields::Field::*;
use crate::read::forms::Form::*;

pub(in crate::read) static TABLES: &[Shape] = &[
    Shape {
        marks: &["id", "created_at", "text", "sentences"],
        places: &[(Text, "text", Plain), (Id, "id", Plain)],
        ..Shape::named("ctprep corpus")
    },
    Shape {
        marks: &["annotation_id", "annotator", "lead_time"],
        other_times: "created_at",
        ..LABEL_STUDIO
    },
    Shape {
        marks: &["__twarc.version|referenced_tweets.retweeted.id", "text"],
        places: &[(Text, "text", LineBreaks)],
        ..Shape::named("twarc-csv")
    },
    Shape {
        marks: &["status_id", "screen_name", "is_retweet", "text"],
        places: &[
            (Text, "text", R),
            (Id, "status_id", LastNumber),
            (Original, "retweet_status_id", LastNumber),
        ],
        ..Shape::named("rtweet")
    },
    Shape { marks: &["timestamp_utc", "local_time", "text"], ..Shape::named("minet") },
    Shape {
        marks: &["conversation_id", "timezone", "tweet"],
        // It names zones as the scraper's computer did, in any language.
        places: &[(Time, "created_at", Plain), (Time, "id", Snowflake)],
        ..Shape::named("twint")
    },
    Shape {
        marks: &[
            "Post Created|Created",
            "URL",
            "Overperforming Score|Total Interactions|Followers at Posting|Likes at Posting",
        ],
        places: &[
            (Text, "Message|Description", LinkPairs),
            (Id, "URL", LastNumber),
            (Time, "Post Created|Created", Plain),
        ],
        ..Shape::named("CrowdTangle")
    },
    Shape {
        marks: &["Hit Sentence"],
        places: &[(Text, "Hit Sentence", Guessed), (Id, "URL|Tweet Id", LastNumber)],
        note: "its times are in the zone of the account that exported them, and are taken as UTC",
        ..Shape::named("Meltwater")
    },
    Shape {
        marks: &["正文|微博正文"],
        places: &[
            (Text, "正文|微博正文", Guessed),
            (Id, "id|微博id", Plain),
            (Time, "完整日期|发布时间|日期", Beijing),
            (Retweet, "是否原创|是否为原创微博", Negated),
        ],
        ..Shape::named("Weibo crawler")
    },
    REDDIT,
];
