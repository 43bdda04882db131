//! Lets object_store read a web server's file that has no stated length, or no bytes.

use object_store::ClientOptions;
use object_store::client::{HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService};
use reqwest::header::{CONTENT_LENGTH, ETAG, TRANSFER_ENCODING};
use reqwest::{StatusCode, Version};

#[derive(Debug)]
pub(super) struct Unsized<T>(pub T);

impl<T: HttpConnector> HttpConnector for Unsized<T> {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Unsized(self.0.connect(options)?)))
    }
}

#[async_trait::async_trait]
impl HttpService for Unsized<HttpClient> {
    /// A whole file is read to its end, whatever its length is said to be.
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let mut response = self.0.execute(request).await?;
        // An empty file has no first byte, so it is asked for again, whole.
        if response.status() == StatusCode::RANGE_NOT_SATISFIABLE {
            *response.status_mut() = StatusCode::OK;
        }
        // Any other reply ends when its connection does, so that a cut one would pass for whole.
        let marks_its_end =
            response.version() >= Version::HTTP_2 || response.headers().contains_key(TRANSFER_ENCODING);
        if marks_its_end && !response.headers().contains_key(CONTENT_LENGTH) {
            response.headers_mut().insert(CONTENT_LENGTH, 0.into());
            // With a tag, object_store would try to resume by that length.
            response.headers_mut().remove(ETAG);
        }
        Ok(response)
    }
}
