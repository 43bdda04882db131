//! Google Cloud Storage.

wadi_plugin_storage::storage_nodes!(|bucket| format!("gs://{bucket}"));
