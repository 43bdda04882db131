//! This machine. The bucket is a folder.

wadi_plugin_storage::storage_nodes!(str::to_owned);
