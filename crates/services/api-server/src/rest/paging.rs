//! A list, whole or one page of it.

use std::num::NonZeroU32;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Paging {
    /// From 1
    page: Option<NonZeroU32>,
    /// Without it, everything is on one page
    page_size: Option<NonZeroU32>,
}

#[derive(serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "{T}List")]
pub struct Page<T> {
    items: Vec<T>,
    total_count: usize,
    page: usize,
    page_size: usize,
}

impl Paging {
    pub const ALL: Self = Self {
        page: None,
        page_size: None,
    };

    /// The page of `all` that was asked for.
    pub fn of<T>(&self, all: impl IntoIterator<Item = T>) -> Page<T> {
        let all = Vec::from_iter(all);
        let total_count = all.len();
        let page = self.page.map_or(1, |page| page.get() as usize);
        let page_size = self
            .page_size
            .map_or(total_count, |size| size.get() as usize);
        Page {
            items: all
                .into_iter()
                .skip((page - 1).saturating_mul(page_size))
                .take(page_size)
                .collect(),
            total_count,
            page,
            page_size,
        }
    }
}
