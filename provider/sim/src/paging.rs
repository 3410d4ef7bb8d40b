//! Cutting lists into pages.

use std::ops::RangeInclusive;

use serde::Deserialize;

use crate::error::{Result, ensure, refuse};

/// The paging parameters of a request, in each service's spelling.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Paging {
    #[serde(alias = "maxResults", alias = "MaxRecords")]
    max_results: Option<usize>,
    #[serde(alias = "nextToken")]
    next_token: Option<String>,
}

impl Paging {
    /// The requested page and the token for the next. `allowed` is the range of page sizes that the
    /// action accepts, and `code` its service's code for a bad parameter.
    pub fn cut<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        page_size: usize,
        allowed: RangeInclusive<usize>,
        code: &str,
    ) -> Result<(Vec<T>, Option<String>)> {
        let asked = self.max_results.unwrap_or(*allowed.end());
        ensure!(allowed.contains(&asked), code, "The page size must be in {allowed:?}");
        let start = match self.next_token.as_deref().map(offset) {
            None => 0,
            Some(Some(start)) => start,
            Some(None) => refuse!(code, "The pagination token is not valid"),
        };
        let mut rest = items.into_iter().skip(start);
        let page: Vec<T> = rest.by_ref().take(asked.min(page_size).max(1)).collect();
        let token = rest.next().map(|_| format!("from-{}", start + page.len()));
        Ok((page, token))
    }
}

fn offset(token: &str) -> Option<usize> {
    token.strip_prefix("from-")?.parse().ok()
}
