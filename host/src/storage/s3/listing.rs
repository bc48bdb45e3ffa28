//! Lists keys exactly as they are stored. `object_store` drops the final slash of a directory
//! marker, and fails a whole listing for one key that is not a valid path.

use super::{error::get_child_text, raw_client::RawClient};
use anyhow::{Context, Result, ensure};
use reqwest::{Method, Url};
use serde::{Deserialize, Serialize};
use std::time::SystemTime;

#[derive(Clone, PartialEq)]
pub struct Object {
    pub key: String,
    pub size: u64,
    pub modified: SystemTime,
    pub e_tag: Option<String>,
}

/// Distinguishes an object from a later one with the same key.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ObjectVersion {
    e_tag: Option<String>,
    /// In whole seconds since the epoch, which is all that a `HEAD` response has.
    modified: u64,
}

impl Object {
    /// Whether this is the empty object `DIRECTORY/`, by which S3A and others represent a directory.
    pub fn is_directory_marker(&self) -> bool {
        self.size == 0 && self.key.ends_with('/')
    }

    pub fn get_version(&self) -> ObjectVersion {
        ObjectVersion {
            e_tag: self.e_tag.as_ref().map(|e_tag| e_tag.trim_matches('"').to_owned()),
            modified: self
                .modified
                .duration_since(SystemTime::UNIX_EPOCH)
                .map_or(0, |age| age.as_secs()),
        }
    }
}

#[derive(Default)]
pub struct Page {
    pub objects: Vec<Object>,
    /// The subdirectories, each with its final slash.
    pub common_prefixes: Vec<String>,
    pub next_token: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Children,
    Recursive,
}

pub async fn fetch_page(
    client: &RawClient,
    prefix: &str,
    depth: Depth,
    token: Option<&str>,
) -> Result<Page> {
    // XML cannot represent every character of a key.
    let mut query = vec![("list-type", "2"), ("encoding-type", "url"), ("prefix", prefix)];
    query.extend((depth == Depth::Children).then_some(("delimiter", "/")));
    query.extend(token.map(|token| ("continuation-token", token)));
    let body = client.send(Method::GET, "", &query, &[]).await?;
    parse_page(&body).context("the S3 server's listing is malformed; check AWS_ENDPOINT_URL")
}

fn parse_page(body: &str) -> Result<Page> {
    let document = roxmltree::Document::parse(body)?;
    let root = document.root_element();
    ensure!(root.tag_name().name() == "ListBucketResult", "it has no ListBucketResult");
    let is_encoded = get_child_text(root, "EncodingType") == Some("url");
    let decode = |text: &str| if is_encoded { decode_key(text) } else { text.to_owned() };
    let mut page = Page::default();
    for element in root.children() {
        let get_field =
            |name| get_child_text(element, name).with_context(|| format!("an entry has no {name}"));
        match element.tag_name().name() {
            "Contents" => page.objects.push(Object {
                key: decode(get_field("Key")?),
                size: get_field("Size")?.parse()?,
                modified: chrono::DateTime::parse_from_rfc3339(get_field("LastModified")?)?.into(),
                e_tag: get_child_text(element, "ETag").map(str::to_owned),
            }),
            "CommonPrefixes" => page.common_prefixes.push(decode(get_field("Prefix")?)),
            "NextContinuationToken" => page.next_token = element.text().map(str::to_owned),
            _ => {}
        }
    }
    Ok(page)
}

/// Keys are encoded like the values of a query string, with `+` for a space.
fn decode_key(encoded: &str) -> String {
    let url = Url::parse(&format!("s3:?key={encoded}")).expect("any query string is valid");
    url.query_pairs().map(|(_, value)| value).collect()
}
