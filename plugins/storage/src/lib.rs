//! The nodes that every storage module has, so that one can take another's place.

use wadi_sdk::Result;

/// Defines `load` and `save`, given a function from a bucket to its URL.
#[macro_export]
macro_rules! storage_nodes {
    ($root:expr) => {
        const ROOT: fn(&str) -> String = $root;

        /// The table at `path` in `bucket`: a file, a folder or a glob.
        #[wadi_sdk::node(template, default(options = []))]
        fn load(bucket: &str, path: &str, options: Vec<&str>) -> wadi_sdk::Result<wadi_sdk::Scan> {
            let scan = wadi_sdk::Scan::new($crate::join(&ROOT(bucket), path));
            $crate::with_options(scan, &options, wadi_sdk::Scan::option)
        }

        /// Writes `data` to `path` in `bucket`.
        #[wadi_sdk::node(template, default(options = []))]
        fn save(
            bucket: &str,
            path: &str,
            data: wadi_sdk::Relation,
            options: Vec<&str>,
        ) -> wadi_sdk::Result<wadi_sdk::Save> {
            let save = wadi_sdk::Save::new($crate::join(&ROOT(bucket), path));
            $crate::with_options(save, &options, wadi_sdk::Save::option)
        }
    };
}

pub fn join(root: &str, path: &str) -> String {
    format!("{}/{}", root.trim_end_matches('/'), path.trim_start_matches('/'))
}

/// Each option is `key=value`.
pub fn with_options<T>(place: T, options: &[&str], set: fn(T, &str, &str) -> T) -> Result<T> {
    options.iter().try_fold(place, |place, option| {
        let (key, value) =
            option.split_once('=').ok_or_else(|| format!("the option {option:?} is not key=value"))?;
        Ok(set(place, key, value))
    })
}
