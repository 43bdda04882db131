//! The macros' errors. In `ui/mistakes.rs`, a `//^` comment points at a token and gives its error.

use wadi_tests::assert_has;

use crate::building::{SOURCE, new_project};
use crate::wadi;

const MISTAKES: &str = include_str!("ui/mistakes.rs");

#[test]
fn each_error_points_at_the_users_token() {
    let project = new_project();
    std::fs::write(project.path().join(SOURCE), MISTAKES).unwrap();
    let stderr = wadi(&project, "run").failure();
    let lines: Vec<_> = stderr.lines().collect();
    let expected = MISTAKES.lines().enumerate().filter_map(|(line, text)| {
        let (indent, message) = text.split_once("//^ ")?;
        Some((format!("--> {SOURCE}:{line}:{}", indent.len() + 3), message))
    });
    for (place, message) in expected {
        let error = lines.windows(2).find(|pair| pair[1].ends_with(&place));
        assert_has(error.unwrap_or_else(|| panic!("no error at {place}:\n{stderr}"))[0], &[message]);
    }
}
