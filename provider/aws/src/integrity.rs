//! Refuses a reply that is not a whole document. The SDK would take the first part of some XML for
//! all of it, and an empty body for an empty list.

use aws_sdk_eks::config::ConfigBag;
use aws_sdk_eks::config::http::HttpResponse;
use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::interceptors::Intercept;
use aws_smithy_runtime_api::client::interceptors::context::FinalizerInterceptorContextMut;
use aws_smithy_runtime_api::client::orchestrator::{Metadata, OrchestratorError};
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use quick_xml::events::Event;

/// The kind of document that a service answers with.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Whole {
    Json,
    Xml,
}

impl Whole {
    fn accepts(self, action: &str, response: &HttpResponse) -> bool {
        // The SDK has its own error for a body that never arrived.
        let Some(body) = response.body().bytes() else { return true };
        let content_type = response.headers().get("content-type").unwrap_or_default();
        if !response.status().is_success() {
            // A proxy refuses in a form of its own, and asking again would not change that.
            let is_from_aws = content_type.contains("json") || content_type.contains("/xml");
            return !is_from_aws || self.describes(body);
        }
        let may_be_empty = matches!(action, "TagResource" | "UntagResource");
        (may_be_empty && body.is_empty()) || self.describes(body)
    }

    fn describes(self, body: &[u8]) -> bool {
        match self {
            Self::Json => serde_json::from_slice(body).is_ok_and(|json: serde_json::Value| json.is_object()),
            Self::Xml => std::str::from_utf8(body).is_ok_and(is_one_element),
        }
    }
}

fn is_one_element(xml: &str) -> bool {
    let mut reader = quick_xml::Reader::from_str(xml);
    let (mut depth, mut roots) = (0, 0);
    loop {
        match reader.read_event() {
            Ok(Event::Start(_)) => (depth, roots) = (depth + 1, roots + i32::from(depth == 0)),
            Ok(Event::Empty(_)) => roots += i32::from(depth == 0),
            Ok(Event::End(_)) => depth -= 1,
            Ok(Event::Eof) => return (depth, roots) == (0, 1),
            Ok(_) => {}
            Err(_) => return false,
        }
    }
}

impl Intercept for Whole {
    fn name(&self) -> &'static str {
        "whole replies"
    }

    /// The SDK retries this kind of error as it does a connection that breaks.
    fn modify_before_attempt_completion(
        &self,
        context: &mut FinalizerInterceptorContextMut<'_>,
        _: &RuntimeComponents,
        settings: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let action = settings.load::<Metadata>().map_or("", Metadata::name);
        if context.response().is_some_and(|response| !self.accepts(action, response))
            && let Some(outcome) = context.output_or_error_mut()
        {
            *outcome = Err(OrchestratorError::response("the reply was cut short or garbled".into()));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(status: u16, content_type: &'static str, body: &str) -> HttpResponse {
        let mut response = HttpResponse::new(status.try_into().unwrap(), body.into());
        response.headers_mut().insert("content-type", content_type);
        response
    }

    #[test]
    fn no_beginning_of_a_document_passes_for_all_of_it() {
        let xml = "<?xml version=\"1.0\"?>\n<a x=\"1\"><a>b &amp; c</a><!-- </a> --><d/></a>";
        for (kind, content_type, text) in
            [(Whole::Xml, "text/xml", xml), (Whole::Json, "application/json", r#"{"a":{"b":[]}}"#)]
        {
            for (status, end) in (0..=text.len()).flat_map(|end| [(200, end), (404, end)]) {
                let accepted = kind.accepts("List", &reply(status, content_type, &text[..end]));
                assert_eq!(accepted, end == text.len(), "{status} {}", &text[..end]);
            }
        }
    }

    #[test]
    fn garbled_xml_is_refused() {
        for text in ["<a><b></a></b>", "<a/><a/>", "<a></a></a>", "Bad Gateway"] {
            assert!(!Whole::Xml.accepts("Describe", &reply(200, "text/xml", text)), "{text}");
        }
    }

    #[test]
    fn a_tag_call_may_say_nothing_and_a_proxy_may_refuse_as_it_likes() {
        assert!(Whole::Json.accepts("TagResource", &reply(200, "application/json", "")));
        assert!(Whole::Xml.accepts("Describe", &reply(403, "text/html", "<p>Forbidden")));
    }
}
