//! Changes one entry of another program's settings, and leaves every other byte as it was.

use jsonc_parser::cst::{CstInputValue, CstObject};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Why the text cannot be changed, with the line where that is known.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unusable(String);

type Result<T> = std::result::Result<T, Unusable>;

#[derive(Clone, Copy)]
pub enum Format {
    Json,
    Toml,
}

fn unusable(cause: impl std::fmt::Display) -> Unusable {
    Unusable(cause.to_string())
}

fn not_a_table(key: &str) -> Unusable {
    Unusable(format!("{key} is not a set of keys"))
}

/// The parser's own message would quote the line, which may hold another server's secret.
fn parse_toml(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|cause: toml_edit::TomlError| {
        let line = text.get(..cause.span().map_or(0, |span| span.start)).unwrap_or_default().matches('\n').count() + 1;
        Unusable(format!("{} on line {line}", cause.message().trim()))
    })
}

impl Format {
    /// The value at these keys, or null.
    pub fn get(self, text: &str, keys: &[&str]) -> Result<Value> {
        let text = text.trim_start_matches(BYTE_ORDER_MARK);
        let whole = match self {
            Self::Json => {
                crate::base::json::parse_with_comments(text).map_err(unusable)?.to_serde_value().unwrap_or_default()
            }
            Self::Toml => parse_toml(text).and_then(|_| toml::from_str(text).map_err(unusable))?,
        };
        Ok(keys.iter().fold(&whole, |value, key| &value[key]).clone())
    }

    /// Sets these fields of the entry at `keys`, and keeps its others. None removes the entry.
    pub fn set(self, text: &str, keys: &[&str], fields: Option<&Value>) -> Result<String> {
        let bare = text.trim_start_matches(BYTE_ORDER_MARK);
        let (name, parents) = keys.split_last().expect("an entry has a name");
        let changed = match self {
            Self::Json => set_in_json(bare, parents, name, fields)?,
            Self::Toml => set_in_toml(bare, parents, name, fields)?,
        };
        Ok(format!("{}{changed}", &text[..text.len() - bare.len()]))
    }
}

fn for_json(value: &Value) -> CstInputValue {
    match value {
        Value::Array(items) => CstInputValue::Array(items.iter().map(for_json).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, field)| (key.clone(), for_json(field))).collect())
        }
        text => CstInputValue::String(text.as_str().unwrap_or_default().into()),
    }
}

fn set_in_json(text: &str, parents: &[&str], name: &str, fields: Option<&Value>) -> Result<String> {
    let root = crate::base::json::parse_with_comments(text).map_err(unusable)?;
    let enter = |object: CstObject, key: &&str| object.object_value_or_create(key).ok_or_else(|| not_a_table(key));
    let servers = parents.iter().try_fold(root.object_value_or_create().ok_or_else(|| not_a_table("it"))?, enter)?;
    match fields.and_then(Value::as_object) {
        None => servers.get(name).into_iter().for_each(|entry| entry.remove()),
        Some(fields) => {
            let entry = enter(servers, &name)?;
            for (key, value) in fields {
                match entry.get(key) {
                    Some(field) => field.set_value(for_json(value)),
                    None => drop(entry.append(key, for_json(value))),
                }
            }
        }
    }
    Ok(root.to_string())
}

fn for_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => items.iter().map(for_toml).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.as_str(), for_toml(field))).collect(),
        text => text.as_str().unwrap_or_default().into(),
    }
}

fn set_in_toml(text: &str, parents: &[&str], name: &str, fields: Option<&Value>) -> Result<String> {
    let mut document = parse_toml(text)?;
    let new_table = || {
        let mut table = Table::new();
        table.set_implicit(true);
        Item::Table(table)
    };
    let mut item = document.as_item_mut();
    for key in parents.iter().chain(fields.map(|_| &name)) {
        let new = if item.is_inline_table() { toml_edit::value(toml_edit::InlineTable::new()) } else { new_table() };
        item = item.as_table_like_mut().ok_or_else(|| not_a_table(key))?.entry(key).or_insert(new);
    }
    let table = item.as_table_like_mut().ok_or_else(|| not_a_table(name))?;
    match fields.and_then(Value::as_object) {
        None => drop(table.remove(name)),
        Some(fields) => {
            fields.iter().for_each(|(key, value)| drop(table.insert(key, toml_edit::value(for_toml(value)))))
        }
    }
    // The library ends every line with LF.
    let changed = document.to_string();
    Ok(if text.contains("\r\n") { changed.replace("\r\n", "\n").replace('\n', "\r\n") } else { changed })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn adding_and_removing_gives_the_same_bytes_back() {
        let entry = json!({ "command": "C:\\Zoë's \"tools\"\\abb.exe", "args": ["mcp"], "env": { "ABB_PORT": "1" } });
        let json = "// Mine\n{\n\t\"z\": 1, /* kept */\n\t\"servers\": {\n\t\t\"other\": { \"args\": [1,], },\n\t},\n\t\"a\": 1e3,\n}\n";
        let toml = "# Mine\nz = 1 # kept\n\n[servers.other]\nargs = [1,]\n\n[a]\nb = 'c'\n";
        for (format, clean) in [(Format::Json, json), (Format::Toml, toml)] {
            for text in [clean.to_owned(), format!("\u{feff}{}", clean.replace('\n', "\r\n"))] {
                let added = format.set(&text, &["servers", "abb"], Some(&entry)).unwrap();
                assert_eq!(format.get(&added, &["servers", "abb"]).unwrap(), entry);
                assert_eq!(added.replace("\r\n", "").contains('\n'), text == clean);
                assert_eq!(format.set(&added, &["servers", "abb"], None).unwrap(), text);
            }
        }
    }

    #[test]
    fn what_cannot_be_changed_is_refused() {
        let refusal = |format: Format, text| format.set(text, &["servers", "abb"], Some(&json!({}))).unwrap_err().0;
        assert!(refusal(Format::Json, "{\n\"a\": 1\n\"b\": 2}").contains("line "));
        assert!(refusal(Format::Toml, "a = 1\nkey = secret").ends_with("line 2"));
        assert!(refusal(Format::Json, r#"{"servers": []}"#).contains("servers"));
    }
}
