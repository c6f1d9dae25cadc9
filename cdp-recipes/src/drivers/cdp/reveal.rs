//! Hands the page scripts what only a debugger can see: frame owners, closed shadow roots and listeners.

use std::collections::HashMap;

use chromiumoxide::cdp::browser_protocol::{dom, dom_debugger};
use chromiumoxide::cdp::js_protocol::runtime::{
    ExecutionContextId, ReleaseObjectGroupParams, ReleaseObjectParams, SerializationOptions,
    SerializationOptionsSerialization,
};
use futures::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::error::Result;
use crate::base::json::decode;
use crate::driver::events::Frame;
use crate::drivers::cdp::runtime::{Evaluated, Remote, by_handle, by_value};
use crate::drivers::cdp::tab::CdpDriver;
use crate::drivers::cdp::tracker::ExecutionContext;

/// Asking about one possible host takes about 0.1 ms. Past this many, it is cheaper to rule them all out first.
const FEW_HOSTS: usize = 100;
const MAX_SHADOW_NESTING: usize = 32;
const MAX_NEW_LISTENING_NODES: usize = 2000;
/// A node with this many listeners is a framework's root, which listens on behalf of everything in it.
const DELEGATING_LISTENERS: usize = 30;
const POINTER_EVENTS: &[&str] =
    &["click", "dblclick", "contextmenu", "mousedown", "mouseup", "pointerdown", "pointerup", "dragstart", "drop"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EventListener {
    #[serde(rename = "type")]
    kind: String,
    backend_node_id: Option<i64>,
}

pub(super) struct Roots {
    /// Open or closed.
    exist: bool,
    /// The page script did not know of them all.
    pub are_news: bool,
}

impl CdpDriver {
    pub(super) async fn reveal_frame_owner(&self, parent: &Frame, child: &Frame) -> Result<()> {
        let context = self.own_world(parent).await?;
        if self.notes(parent, |notes| notes.linked.contains(&child.key))? {
            return Ok(());
        }
        let owner: Value = context.session.send(dom::GetFrameOwnerParams::new(child.key.clone())).await?;
        hand_over(&context, "adoptFrame", &child.key, owner["backendNodeId"].as_i64()).await?;
        self.notes(parent, |notes| notes.linked.extend([child.key.clone()]))
    }

    pub(super) async fn reveal_shadow_roots(&self, frame: &Frame) -> Result<Roots> {
        #[derive(Deserialize)]
        struct Gathered {
            hosts: usize,
            known: usize,
            roots: usize,
        }
        for depth in 0..MAX_SHADOW_NESTING {
            let Gathered { hosts, known, roots } = decode(&self.call_script(frame, "gatherHosts", Value::Null).await?)?;
            let found = Roots { exist: roots > 0, are_news: depth > 0 };
            if hosts == 0 {
                return Ok(found);
            }
            let context = self.own_world(frame).await?;
            let mut closed = Vec::new();
            if hosts <= FEW_HOSTS || self.count_closed_roots(&context).await? > known {
                closed = describe_nodes(&context, "abb.gatheredHosts()").await?;
                closed.retain(|host| host["shadowRoot"]["value"]["mode"] == "closed");
            }
            if closed.is_empty() {
                self.post_script(frame, "adoptRoots", json!({ "nodes": [] }));
                return Ok(found);
            }
            let ids = closed.iter().filter_map(|host| host["shadowRoot"]["value"]["backendNodeId"].as_i64());
            hand_over(&context, "adoptRoots", "", ids.collect::<Vec<_>>()).await?;
        }
        Ok(Roots { exist: true, are_news: true })
    }

    pub(super) async fn reveal_roots_and_listeners(&self, frame: &Frame) -> Result<bool> {
        let (own, page) = (self.own_world(frame).await?, self.main_world(frame)?);
        let in_document = async { listeners_under(&page, self.document_handle(frame, &page).await?).await };
        let (shadows, mut listeners) = tokio::try_join!(self.reveal_shadow_roots(frame), in_document)?;
        if shadows.exist {
            let roots = describe_nodes(&own, "abb.rootsToAsk()").await?;
            let roots: Vec<_> = roots.iter().filter_map(|root| root["backendNodeId"].as_i64()).collect();
            let group = format!("abb-{}-roots", page.id);
            let handles = resolve(&page, &group, roots).await;
            let asked: Vec<_> = handles.into_iter().map(|root| listeners_under(&page, root)).collect();
            listeners.extend(join_all(asked).await.into_iter().flatten().flatten());
            page.session.post(ReleaseObjectGroupParams::new(group));
        }
        let mut by_node = HashMap::<i64, Vec<&str>>::new();
        for listener in &listeners {
            by_node.entry(listener.backend_node_id.unwrap_or_default()).or_default().push(&listener.kind);
        }
        by_node.retain(|_, kinds| {
            kinds.len() < DELEGATING_LISTENERS && kinds.iter().any(|kind| POINTER_EVENTS.contains(kind))
        });
        let fresh: Vec<i64> = self.notes(frame, |notes| {
            notes.listening_nodes.retain(|node| by_node.contains_key(node));
            by_node
                .into_keys()
                .filter(|node| notes.listening_nodes.insert(*node))
                .take(MAX_NEW_LISTENING_NODES)
                .collect()
        })?;
        if fresh.is_empty() {
            return Ok(shadows.are_news);
        }
        hand_over(&own, "adoptListening", "", fresh).await.map(|()| true)
    }

    async fn count_closed_roots(&self, context: &ExecutionContext) -> Result<usize> {
        let document: Evaluated = context.session.send(context.evaluation("document")).await?;
        let object_id = document.own()?.object_id.unwrap_or_default();
        let command = dom::GetOuterHtmlParams {
            object_id: Some(object_id.clone().into()),
            include_shadow_dom: Some(true),
            ..Default::default()
        };
        let reply = context.session.send::<Value, _>(command);
        context.session.post(ReleaseObjectParams::new(object_id));
        Ok(reply.await?["outerHTML"]
            .as_str()
            .unwrap_or_default()
            .matches(r#"<template shadowrootmode="closed""#)
            .count())
    }

    async fn document_handle(&self, frame: &Frame, page: &ExecutionContext) -> Result<String> {
        if let Some(handle) = self.notes(frame, |notes| notes.handle.clone())? {
            return Ok(handle);
        }
        let reply: Evaluated = page.session.send(page.evaluation("document")).await?;
        let handle = reply.own()?.object_id.unwrap_or_default();
        self.notes(frame, |notes| notes.handle.insert(handle).clone())
    }
}

/// The handle is one of the page's own world, and each shadow root is asked by itself. With `pierce`, Chrome
/// reports the listeners of other worlds too, and in doing so corrupts its heap: the tab crashes soon after.
async fn listeners_under(page: &ExecutionContext, handle: String) -> Result<Vec<EventListener>> {
    #[derive(Deserialize)]
    struct Reply {
        listeners: Vec<EventListener>,
    }
    let mut command = dom_debugger::GetEventListenersParams::new(handle);
    command.depth = Some(-1);
    Ok(page.session.send::<Reply, _>(command).await?.listeners)
}

/// Deep serialization gives each node's id and names its shadow root, closed or not.
async fn describe_nodes(context: &ExecutionContext, list: &str) -> Result<Vec<Value>> {
    let group = format!("abb-{}-nodes", context.id);
    let mut command = context.evaluation(list);
    command.object_group = Some(group.clone());
    command.serialization_options = Some(SerializationOptions {
        serialization: SerializationOptionsSerialization::Deep,
        max_depth: Some(2),
        additional_parameters: Some(json!({ "maxNodeDepth": 0, "includeShadowTree": "none" })),
    });
    let reply = context.session.send::<Evaluated, _>(command);
    context.session.post(ReleaseObjectGroupParams::new(group));
    let nodes = reply.await?.own()?.deep_serialized_value.unwrap_or_default();
    Ok(nodes["value"].as_array().into_iter().flatten().map(|node| node["value"].clone()).collect())
}

/// Handles in this world. Nodes that have gone meanwhile are left out.
async fn resolve(context: &ExecutionContext, group: &str, nodes: impl IntoIterator<Item = i64>) -> Vec<String> {
    #[derive(Deserialize)]
    struct Resolved {
        object: Remote,
    }
    let resolving = nodes.into_iter().map(|node| {
        context.session.send::<Resolved, _>(dom::ResolveNodeParams {
            backend_node_id: Some(dom::BackendNodeId::new(node)),
            execution_context_id: Some(ExecutionContextId::new(context.id)),
            object_group: Some(group.to_owned()),
            ..Default::default()
        })
    });
    join_all(resolving).await.into_iter().filter_map(|reply| reply.ok()?.object.object_id).collect()
}

/// Calls a page function with a label and these nodes.
pub(super) async fn hand_over(
    context: &ExecutionContext,
    function: &str,
    label: &str,
    nodes: impl IntoIterator<Item = i64>,
) -> Result<()> {
    // Frames of one process share their groups, and run side by side.
    let group = format!("abb-{}-{function}-{label}", context.id);
    let handles = resolve(context, &group, nodes).await.into_iter();
    let arguments = [by_value(function), by_value(label)].into_iter().chain(handles.map(by_handle)).collect();
    let reply = context.invoke("(name, label, ...nodes) => abb.run(name, { label, nodes })".into(), arguments).await;
    context.session.post(ReleaseObjectGroupParams::new(group));
    reply?.own().map(drop)
}
