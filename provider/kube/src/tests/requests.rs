//! What is sent, and what each reply leads to.

use eksnodes_model::cloud::MapChange;
use eksnodes_model::cloud::kubernetes::{
    BudgetScope, Eviction, NodePatch, NodeScope, PodRef, PodScope, Replicas, Workload,
};
use eksnodes_model::value::TextMap;
use serde_json::{Value, json};

use super::{answering, page, refusal};
use crate::{Error, Right};

fn node_page(name: &str, next: &str) -> (u16, Value) {
    page(json!([{"metadata": {"name": name}}]), next)
}

fn web() -> PodRef {
    PodRef { namespace: "shop".into(), name: "web-0".into(), uid: "u-1".into() }
}

#[tokio::test]
async fn a_list_is_paged_and_starts_again_when_its_position_expires() {
    let expired = refusal(410, "The provided continue parameter is too old", json!({}));
    let (kube, script) =
        answering([node_page("old", "a+b="), expired, node_page("a", "c"), node_page("b", "")]);
    let names: Vec<String> =
        kube.nodes(NodeScope::Cluster).await.unwrap().into_iter().map(|node| node.name).collect();
    assert_eq!(names, ["a", "b"]);
    let positions = ["", "&continue=a%2Bb%3D", "", "&continue=c"];
    assert_eq!(script.lines(), positions.map(|position| format!("GET /api/v1/nodes?limit=500{position}")));
}

#[tokio::test]
async fn a_list_that_is_too_long_is_given_up_at_its_first_page() {
    let first = json!({"metadata": {"continue": "a", "remainingItemCount": 200_000}, "items": [{"metadata": {"name": "a"}}]});
    let error = answering([(200, first), node_page("b", "c")]).0.nodes(NodeScope::Cluster).await.unwrap_err();
    assert_eq!((error.is_passing(), error), (false, Error::TooMany { action: "list nodes", most: 200_000 }));
}

#[tokio::test]
async fn only_the_lists_own_position_is_followed_however_long_its_pages() {
    // The scripted server writes the items first, so that this one's position is met before the list's.
    let odd =
        json!({"metadata": {"name": "a", "continue": "astray"}, "status": {"images": "x".repeat(300_000)}});
    let (kube, script) =
        answering([page(json!([odd]), "right"), node_page("astray", ""), node_page("b", "")]);
    let names: Vec<String> =
        kube.nodes(NodeScope::Cluster).await.unwrap().into_iter().map(|node| node.name).collect();
    assert_eq!(names, ["a", "b"]);
    assert_eq!(script.lines()[2], "GET /api/v1/nodes?limit=500&continue=right");
}

#[tokio::test]
async fn a_page_that_was_fetched_ahead_is_not_fetched_again() {
    // With no items, the first `metadata` is the list's, as it always is from the API server.
    let (kube, script) = answering([page(json!([]), "next"), node_page("a", "")]);
    assert_eq!((kube.nodes(NodeScope::Cluster).await.unwrap().len(), script.lines().len()), (1, 2));
}

#[tokio::test]
async fn a_list_that_keeps_expiring_fails() {
    let (kube, _) = answering((0..3).flat_map(|_| [node_page("a", "b"), refusal(410, "too old", json!({}))]));
    assert!(matches!(kube.nodes(NodeScope::Cluster).await, Err(Error::Refused { status: 410, .. })));
}

#[tokio::test]
async fn each_scope_is_one_list() {
    let (kube, script) = answering(vec![page(json!([]), ""); 7]);
    let (none, two) = (TextMap::new(), [("a/b".into(), "c".into()), ("d".into(), "e".into())].into());
    let labelled = |namespace, labels| PodScope::Labelled { namespace, labels };
    for scope in [
        PodScope::Cluster,
        labelled(Some("shop"), &none),
        labelled(None, &two),
        PodScope::Node("ip-1.internal"),
    ] {
        kube.pods(scope).await.unwrap();
    }
    for scope in [NodeScope::Named("n1"), NodeScope::CordonedOutside("own")] {
        kube.nodes(scope).await.unwrap();
    }
    kube.budgets(BudgetScope::Named { namespace: "shop", name: "web" }).await.unwrap();
    let expected = [
        "/api/v1/pods?",
        "/api/v1/namespaces/shop/pods?",
        "/api/v1/pods?labelSelector=a%2Fb%3Dc%2Cd%3De&",
        "/api/v1/pods?fieldSelector=spec.nodeName%3Dip-1.internal&",
        "/api/v1/nodes?fieldSelector=metadata.name%3Dn1&",
        "/api/v1/nodes?fieldSelector=spec.unschedulable%3Dtrue&labelSelector=eks.amazonaws.com%2Fnodegroup%21%3Down&",
        "/apis/policy/v1/namespaces/shop/poddisruptionbudgets?fieldSelector=metadata.name%3Dweb&",
    ];
    assert_eq!(script.lines(), expected.map(|path| format!("GET {path}limit=500")));
}

#[tokio::test]
async fn a_controller_says_how_many_pods_it_wants_if_it_may_be_read() {
    let workload = |kind: &str| Workload { namespace: "shop".into(), name: "db".into(), kind: kind.into() };
    let cases = [
        (page(json!([{"metadata": {}, "spec": {"replicas": 3}}]), ""), Replicas::Wanted(3)),
        (
            page(json!([{"metadata": {"deletionTimestamp": "now"}, "spec": {"replicas": 3}}]), ""),
            Replicas::Deleted,
        ),
        (page(json!([]), ""), Replicas::Deleted),
        (refusal(403, "forbidden", json!({})), Replicas::Unknown),
    ];
    for (reply, replicas) in cases {
        let (kube, script) = answering([reply]);
        assert_eq!(kube.replicas(&workload("StatefulSet")).await, Ok(replicas));
        assert_eq!(kube.replicas(&workload("Cluster")).await, Ok(Replicas::Unknown));
        let path = "/apis/apps/v1/namespaces/shop/statefulsets?fieldSelector=metadata.name%3Ddb&limit=500";
        assert_eq!(script.lines(), [format!("GET {path}")]);
    }
}

#[tokio::test(start_paused = true)]
async fn throttling_is_a_passing_fault_with_the_servers_pause() {
    let throttled = || refusal(429, "Too many requests", json!({"retryAfterSeconds": 8}));
    let (kube, script) = answering([throttled(), throttled()]);
    for error in [kube.nodes(NodeScope::Cluster).await.unwrap_err(), kube.evict(&web()).await.unwrap_err()] {
        assert_eq!((error.is_passing(), error.retry_after().as_secs()), (true, 8));
    }
    assert_eq!(script.lines().len(), 2);
}

#[tokio::test]
async fn a_rejected_token_is_renewed_once() {
    let unauthorized = || refusal(401, "Unauthorized", json!({}));
    let (kube, script) = answering([unauthorized(), node_page("a", ""), unauthorized(), unauthorized()]);
    assert_eq!(kube.nodes(NodeScope::Cluster).await.unwrap().len(), 1);
    let error = kube.nodes(NodeScope::Cluster).await.unwrap_err();
    assert!(error.is_passing() && error.is_unrecognised());
    assert_eq!(script.header("authorization"), ["Bearer first", "Bearer after-first"].repeat(2));
}

#[tokio::test(start_paused = true)]
async fn a_passing_fault_is_sat_out_and_silence_is_not() {
    let (kube, script) = answering([(503, json!("down")), (429, json!({})), node_page("a", "")]);
    assert_eq!(kube.nodes(NodeScope::Cluster).await.unwrap().len(), 1);
    assert!(
        kube.nodes(NodeScope::Cluster)
            .await
            .unwrap_err()
            .to_string()
            .ends_with("list nodes within 30 seconds")
    );
    assert!(kube.missing_rights().await.unwrap_err().to_string().ends_with("within 5 seconds"));
    assert_eq!(script.lines().len(), 5);
}

#[tokio::test]
async fn a_patch_holds_only_what_changes_and_its_node_may_be_gone() {
    let (kube, script) =
        answering([(200, json!({})), refusal(404, "not found", json!({})), (403, json!({}))]);
    let untouched = NodePatch { node: "n1".into(), ..NodePatch::default() };
    let annotations = MapChange { set: [("a".into(), "b".into())].into(), remove: vec!["c".into()] };
    kube.patch_node(&NodePatch { is_cordoned: Some(false), annotations, ..untouched.clone() }).await.unwrap();
    kube.patch_node(&untouched).await.unwrap();
    assert!(!kube.patch_node(&untouched).await.unwrap_err().is_passing());
    let expected = [
        json!({"metadata": {"labels": {}, "annotations": {"a": "b", "c": null}}, "spec": {"unschedulable": false}}),
        json!({"metadata": {"labels": {}, "annotations": {}}, "spec": {}}),
    ];
    assert_eq!(script.bodies()[..2], expected);
    assert_eq!(script.lines()[0], "PATCH /api/v1/nodes/n1");
    assert_eq!(script.header("content-type")[0], "application/merge-patch+json");
}

#[tokio::test]
async fn every_reply_to_an_eviction_has_its_meaning() {
    let cause = |reason| json!({"causes": [{"reason": reason, "message": "why"}]});
    let refused =
        |code, message: &str, details| (refusal(code, message, details), Eviction::Refused(message.into()));
    let uncomputed = json!({"causes": [{"reason": "DisruptionBudget"}], "retryAfterSeconds": 10});
    let cases = [
        ((201, json!({"kind": "Status", "status": "Success"})), Eviction::Begun),
        ((200, json!({})), Eviction::Begun),
        (refusal(404, "pods \"web-0\" not found", json!({"kind": "pods"})), Eviction::Gone),
        (refusal(409, "Precondition failed: UID in precondition", json!({"kind": "Pod"})), Eviction::Gone),
        (refusal(429, "Cannot evict pod", cause("DisruptionBudget")), Eviction::BlockedByBudget),
        (refusal(429, "Cannot evict pod", uncomputed), Eviction::BlockedByBudget),
        (refusal(403, "it is being terminated", cause("NamespaceTerminating")), Eviction::Begun),
        ((500, json!("Oops")), Eviction::Refused("HTTP 500".into())),
        refused(429, "admission webhook \"db.example\" denied the request: not now", json!({})),
        refused(500, "This pod has more than one PodDisruptionBudget", json!({})),
        refused(403, "admission webhook \"db.example\" denied the request: primary", json!({})),
        (
            refusal(409, "the object has been modified", json!({"kind": "poddisruptionbudgets"})),
            Eviction::BlockedByBudget,
        ),
    ];
    for (reply, meaning) in cases {
        let (kube, script) = answering([reply.clone()]);
        assert_eq!(kube.evict(&web()).await, Ok(meaning), "{reply:?}");
        assert_eq!(script.lines(), ["POST /api/v1/namespaces/shop/pods/web-0/eviction"]);
        assert_eq!(script.bodies()[0]["deleteOptions"], json!({"preconditions": {"uid": "u-1"}}));
    }
}

#[tokio::test]
async fn a_missing_right_or_an_outage_is_no_verdict_on_the_pod() {
    let forbidden =
        refusal(403, "User \"u\" cannot create resource \"pods/eviction\"", json!({"kind": "pods"}));
    let (kube, _) = answering([forbidden, (503, json!({}))]);
    let error = kube.evict(&web()).await.unwrap_err();
    assert!(!error.is_passing() && error.to_string().contains("pods/eviction"), "{error}");
    assert!(kube.evict(&web()).await.unwrap_err().is_passing());
}

#[tokio::test]
async fn reviews_name_the_missing_rights() {
    let verdicts =
        [true, true, true, false, false].map(|allowed| (201, json!({"status": {"allowed": allowed}})));
    let (kube, script) = answering(verdicts);
    let missing = kube.missing_rights().await.unwrap();
    assert_eq!(Vec::from_iter(missing.iter().map(Right::to_string)), ["patch nodes", "create pods/eviction"]);
    assert!(!missing.iter().any(Right::is_to_read));
    let last = json!({"verb": "create", "group": "", "resource": "pods", "subresource": "eviction"});
    assert_eq!(script.bodies()[4]["spec"]["resourceAttributes"], last);
}
