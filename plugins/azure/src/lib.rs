//! Azure Blob Storage. The bucket is a container, and the host's settings name the account.

wadi_plugin_storage::storage_nodes!(|bucket| format!("az://{bucket}"));
