//! Joins the batches that a page gives into rows with one set of columns, without repeats.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::base::error::{Code, Result};
use crate::base::json::clip;

const MAX_COLUMNS: usize = 1000;
const MAX_NAME: usize = 100;

/// As `js/recipes/seeing/records/reader.js` gives it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Batch {
    /// Each id, with the name that it would like.
    columns: Vec<(String, String)>,
    /// Each place, with a value for each column.
    pub rows: Vec<(String, Vec<Value>)>,
    pub has_unread: bool,
    /// How many items the list has now.
    pub drawn: usize,
}

#[derive(Default)]
pub struct Columns {
    /// Each with whether it holds a link.
    names: Vec<(String, bool)>,
    by_id: HashMap<String, usize>,
    /// A hash stands for each row, so that the rows themselves need not be kept.
    seen: HashSet<u64>,
}

impl Columns {
    /// Those with links come last.
    pub fn names(&self) -> Vec<String> {
        let mut names = self.names.clone();
        names.sort_by_key(|(_, is_link)| *is_link);
        names.into_iter().map(|(name, _)| name).collect()
    }

    fn name_of(&mut self, (id, wanted): (String, String)) -> Result<String> {
        if !self.by_id.contains_key(&id) {
            if self.names.len() == MAX_COLUMNS {
                return Err(Code::TooLarge.error(format!("The list has over {MAX_COLUMNS} columns. Pass `fields`.")));
            }
            let wanted = clip(&wanted, MAX_NAME);
            let mut names = [wanted.clone()].into_iter().chain((2..).map(|nth| format!("{wanted} {nth}")));
            let free = names.find(|name| self.names.iter().all(|(taken, _)| taken != name));
            self.by_id.insert(id.clone(), self.names.len());
            self.names.push((free.unwrap_or_default(), id.ends_with('@')));
        }
        Ok(self.names[self.by_id[&id]].0.clone())
    }

    /// The rows that have not come before. With `key`, that column alone tells them apart.
    pub fn new_rows(&mut self, batch: Batch, key: Option<&str>) -> Result<Vec<Map<String, Value>>> {
        let names = batch.columns.into_iter().map(|column| self.name_of(column)).collect::<Result<Vec<_>>>()?;
        let key = key.filter(|_| !batch.rows.is_empty()).map(|key| self.key_column(key)).transpose()?;
        let mut rows = Vec::new();
        for (place, cells) in batch.rows {
            let row: Map<_, _> = names.iter().cloned().zip(cells).filter(|(_, value)| !value.is_null()).collect();
            let mut hasher = DefaultHasher::new();
            match key.as_ref().and_then(|key| row.get(key)).filter(|value| *value != "") {
                Some(value) => value.hash(&mut hasher),
                None => (place, &row).hash(&mut hasher),
            }
            rows.extend(self.seen.insert(hasher.finish()).then_some(row));
        }
        Ok(rows)
    }

    fn key_column(&self, key: &str) -> Result<String> {
        let names = self.names();
        let found = names
            .iter()
            .find(|name| *name == key)
            .or(names.iter().find(|name| name.to_lowercase() == key.to_lowercase()));
        let unknown =
            || Code::InvalidRequest.error(format!("`key` is none of the columns: {}.", clip(&names.join(", "), 500)));
        found.cloned().ok_or_else(unknown)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn batch(columns: Value, rows: Value) -> Batch {
        serde_json::from_value(json!({ "columns": columns, "rows": rows, "hasUnread": false, "drawn": 0 })).unwrap()
    }

    #[test]
    fn twins_on_one_page_stay_and_a_row_that_comes_again_goes() {
        let mut columns = Columns::default();
        let first =
            batch(json!([["a@", "link"], ["b", "Tea"]]), json!([["1", [null, "Sencha"]], ["2", [null, "Sencha"]]]));
        assert_eq!(columns.new_rows(first, None).unwrap().len(), 2);
        let second =
            || batch(json!([["b", "Tea"], ["c", "Tea"]]), json!([["1", ["Sencha"]], ["1", ["Oolong", "Milk"]]]));
        assert_eq!(json!(columns.new_rows(second(), None).unwrap()), json!([{ "Tea": "Oolong", "Tea 2": "Milk" }]));
        assert_eq!(columns.names(), ["Tea", "Tea 2", "link"]);
        assert!(columns.new_rows(second(), Some("price")).is_err());
    }
}
