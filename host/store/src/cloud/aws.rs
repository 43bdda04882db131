//! AWS's own credential chain. object_store alone reads no profiles, and knows no single sign-on.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use object_store::CredentialProvider;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};
use tokio::sync::Mutex;
use wadi_engine::Monitor;
use wadi_graph::Result;

use super::task::Task;

/// Credentials are renewed this long before they expire.
const MARGIN: Duration = Duration::from_secs(300);

#[derive(Debug)]
struct Chain {
    provider: SharedCredentialsProvider,
    kept: Mutex<Option<Credentials>>,
}

/// Also takes the profile's region and endpoint, where nothing else gives them.
pub(super) fn with_chain(mut builder: AmazonS3Builder, monitor: &Monitor) -> Result<AmazonS3Builder> {
    let region = builder.get_config_value(&AmazonS3ConfigKey::Region).map(aws_config::Region::new);
    let loader = region.into_iter().fold(aws_config::from_env(), aws_config::ConfigLoader::region);
    let config = Task::start(loader.load()).finish(monitor)?;
    let region = config.region().map(|region| region.as_ref());
    for (key, value) in
        [(AmazonS3ConfigKey::Region, region), (AmazonS3ConfigKey::Endpoint, config.endpoint_url())]
    {
        if let (None, Some(value)) = (builder.get_config_value(&key), value) {
            builder = builder.with_config(key, value);
        }
    }
    let chain = config.credentials_provider().map(|provider| Chain { provider, kept: Mutex::default() });
    Ok(chain.into_iter().fold(builder, |builder, chain| builder.with_credentials(Arc::new(chain))))
}

#[async_trait::async_trait]
impl CredentialProvider for Chain {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut kept = self.kept.lock().await;
        let is_fresh =
            |kept: &Credentials| kept.expiry().is_none_or(|expiry| SystemTime::now() + MARGIN < expiry);
        let credentials = match kept.take().filter(is_fresh) {
            Some(fresh) => fresh,
            None => {
                let found = self.provider.provide_credentials().await;
                found.map_err(|error| object_store::Error::Generic { store: "S3", source: error.into() })?
            }
        };
        let credentials = kept.insert(credentials);
        Ok(Arc::new(AwsCredential {
            key_id: credentials.access_key_id().to_owned(),
            secret_key: credentials.secret_access_key().to_owned(),
            token: credentials.session_token().map(str::to_owned),
        }))
    }
}
