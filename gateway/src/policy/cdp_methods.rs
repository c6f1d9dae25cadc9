//! What a client may send. Whatever is not here is refused.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::policy::cdp_methods::Class::{Filtered, Local, Passed, Refused};
use crate::policy::cdp_methods::Filter::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    /// It tells nothing of a page. Where it has events, those are filtered.
    Passed,
    Filtered(Filter),
    /// The gateway answers in the browser's place.
    Local,
    /// With the remedy.
    Refused(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Filter {
    Context,
    Node,
    Frame,
    Process,
    Tab,
    SetUp,
    Script,
    Navigation,
    Request,
    Paused,
    Cookies,
    Origin,
    Input,
    Picture,
    Files,
}

const WHOLE_BROWSER: Class = Refused(
    "It would reach every site, or change the person's browser. Use a browser of your own, straight by its port.",
);

/// A domain, its methods, and their class. A method that a tab has only one of also needs a way to be undone, in
/// `cdp-recipes/src/drivers/cdp/share/settings.rs`.
const TABLE: &[(&str, &str, Class)] = &[
    ("Accessibility", "enable disable", Passed),
    ("Accessibility", "getPartialAXTree queryAXTree getAXNodeAndAncestors", Filtered(Node)),
    ("Accessibility", "getFullAXTree getRootAXNode getChildAXNodes", Filtered(Frame)),
    ("Audits", "enable disable", Passed),
    ("Browser", "getVersion close setDownloadBehavior", Local),
    (
        "Browser",
        "getWindowForTarget getWindowBounds setWindowBounds setContentsSize",
        Refused("The window is the person's. Use Emulation.setDeviceMetricsOverride."),
    ),
    (
        "Browser",
        "grantPermissions setPermission resetPermissions",
        Refused("Ask the person to set that in the site's settings."),
    ),
    ("CSS", "enable disable", Passed),
    (
        "CSS",
        "addRule collectClassNames createStyleSheet forcePseudoState getBackgroundColors getComputedStyleForNode getInlineStylesForNode getMatchedStylesForNode getMediaQueries getPlatformFontsForNode getStyleSheetText setRuleSelector setStyleSheetText setStyleTexts startRuleUsageTracking stopRuleUsageTracking takeCoverageDelta",
        Filtered(Process),
    ),
    (
        "CacheStorage",
        "deleteCache deleteEntry requestCacheNames requestCachedResponse requestEntries",
        Filtered(Origin),
    ),
    ("DOM", "enable disable discardSearchResults", Passed),
    (
        "DOM",
        "describeNode focus getBoxModel getContentQuads getOuterHTML requestNode resolveNode scrollIntoViewIfNeeded",
        Filtered(Node),
    ),
    ("DOM", "getFrameOwner", Filtered(Frame)),
    (
        "DOM",
        "copyTo getAttributes getDocument getFlattenedDocument getNodeForLocation getSearchResults moveTo performSearch pushNodesByBackendIdsToFrontend querySelector querySelectorAll removeAttribute removeNode requestChildNodes setAttributeValue setAttributesAsText setNodeName setNodeValue setOuterHTML",
        Filtered(Process),
    ),
    ("DOM", "setFileInputFiles", Filtered(Files)),
    ("DOMDebugger", "getEventListeners", Filtered(Process)),
    ("DOMSnapshot", "enable disable", Passed),
    ("DOMSnapshot", "captureSnapshot", Filtered(Process)),
    ("DOMStorage", "enable disable", Passed),
    ("DOMStorage", "clear getDOMStorageItems removeDOMStorageItem setDOMStorageItem", Filtered(Origin)),
    ("Debugger", "enable disable resume removeBreakpoint setSkipAllPauses setAsyncCallStackDepth", Passed),
    (
        "Debugger",
        "evaluateOnCallFrame getPossibleBreakpoints getScriptSource pause searchInContent setBreakpoint setPauseOnExceptions stepInto stepOut stepOver",
        Filtered(Process),
    ),
    ("Debugger", "setBreakpointByUrl", Refused("Its condition would run on any site. Use Debugger.setBreakpoint.")),
    (
        "Emulation",
        "clearDeviceMetricsOverride clearGeolocationOverride clearIdleOverride setAutoDarkModeOverride setCPUThrottlingRate setDefaultBackgroundColorOverride setDeviceMetricsOverride setEmitTouchEventsForMouse setEmulatedMedia setEmulatedVisionDeficiency setGeolocationOverride setIdleOverride setLocaleOverride setScriptExecutionDisabled setScrollbarsHidden setTimezoneOverride setTouchEmulationEnabled setUserAgentOverride",
        Passed,
    ),
    ("Emulation", "setFocusEmulationEnabled", Local),
    ("Fetch", "enable disable", Passed),
    (
        "Fetch",
        "continueRequest continueResponse continueWithAuth failRequest fulfillRequest getResponseBody takeResponseBodyAsStream",
        Filtered(Paused),
    ),
    ("HeapProfiler", "enable disable collectGarbage", Passed),
    ("HeapProfiler", "takeHeapSnapshot", WHOLE_BROWSER),
    ("IO", "close read", Passed),
    ("IO", "resolveBlob", Filtered(Context)),
    ("IndexedDB", "enable disable", Passed),
    (
        "IndexedDB",
        "clearObjectStore deleteDatabase deleteObjectStoreEntries getMetadata requestData requestDatabase requestDatabaseNames",
        Filtered(Origin),
    ),
    ("Input", "cancelDragging setInterceptDrags", Passed),
    (
        "Input",
        "dispatchDragEvent dispatchKeyEvent dispatchMouseEvent dispatchTouchEvent imeSetComposition insertText synthesizePinchGesture synthesizeScrollGesture synthesizeTapGesture",
        Filtered(Input),
    ),
    ("Inspector", "enable disable", Passed),
    ("Log", "enable disable clear", Passed),
    (
        "Network",
        "enable disable emulateNetworkConditions emulateNetworkConditionsByRule overrideNetworkState setBlockedURLs setBypassServiceWorker setCacheDisabled setExtraHTTPHeaders setUserAgentOverride",
        Passed,
    ),
    (
        "Network",
        "getRequestPostData getResponseBody replayXHR searchInResponseBody streamResourceContent",
        Filtered(Request),
    ),
    ("Network", "deleteCookies getAllCookies getCookies setCookie setCookies", Filtered(Cookies)),
    ("Network", "clearBrowserCookies", Refused("It would log the person out everywhere. Use Network.deleteCookies.")),
    ("Network", "clearBrowserCache", Refused("The cache is the person's. Use Network.setCacheDisabled.")),
    ("Network", "loadNetworkResource", Refused("Its redirects cannot be judged. Use the `download` or `grab` action.")),
    (
        "Page",
        "screencastFrameAck setBypassCSP setInterceptFileChooserDialog setLifecycleEventsEnabled stopScreencast",
        Passed,
    ),
    (
        "Page",
        "enable disable createIsolatedWorld getFrameTree getNavigationHistory getResourceTree handleJavaScriptDialog",
        Filtered(SetUp),
    ),
    ("Page", "addScriptToEvaluateOnNewDocument removeScriptToEvaluateOnNewDocument", Filtered(Script)),
    ("Page", "navigate navigateToHistoryEntry reload resetNavigationHistory stopLoading", Filtered(Navigation)),
    ("Page", "getAppManifest getLayoutMetrics getResourceContent searchInResource setDocumentContent", Filtered(Frame)),
    ("Page", "captureScreenshot printToPDF", Filtered(Picture)),
    ("Page", "captureSnapshot startScreencast", Filtered(Tab)),
    ("Page", "bringToFront close", Local),
    (
        "Page",
        "setDownloadBehavior",
        Refused("It would move the person's downloads. Use the `click` or `grab` action, whose reply names the file."),
    ),
    ("Performance", "enable disable", Passed),
    ("Performance", "getMetrics", Filtered(Frame)),
    ("Profiler", "enable disable setSamplingInterval stopPreciseCoverage", Passed),
    ("Profiler", "getBestEffortCoverage start startPreciseCoverage stop takePreciseCoverage", Filtered(Process)),
    (
        "Runtime",
        "addBinding discardConsoleEntries getHeapUsage getIsolateId releaseObject releaseObjectGroup removeBinding runIfWaitingForDebugger setAsyncCallStackDepth",
        Passed,
    ),
    ("Runtime", "enable disable", Filtered(SetUp)),
    (
        "Runtime",
        "awaitPromise callFunctionOn evaluate getExceptionDetails getProperties queryObjects",
        Filtered(Context),
    ),
    ("Runtime", "compileScript globalLexicalScopeNames runScript terminateExecution", Filtered(Process)),
    (
        "Security",
        "setIgnoreCertificateErrors",
        Refused("The person's logins would go to whoever answers. Ask them to trust the certificate."),
    ),
    ("Storage", "getCookies setCookies", Filtered(Cookies)),
    ("Storage", "clearDataForOrigin getUsageAndQuota", Filtered(Origin)),
    ("Storage", "getStorageKeyForFrame", Filtered(Frame)),
    ("Storage", "clearCookies", Refused("It would log the person out everywhere. Use Network.deleteCookies.")),
    (
        "Target",
        "activateTarget attachToBrowserTarget attachToTarget closeTarget createTarget detachFromTarget getBrowserContexts getTargetInfo getTargets setAutoAttach setDiscoverTargets",
        Local,
    ),
    (
        "Target",
        "createBrowserContext disposeBrowserContext",
        Refused(
            "Use the default context, which has the person's logins: in Playwright, browser.contexts()[0].newPage().",
        ),
    ),
    ("Target", "sendMessageToTarget", Refused("Put the sessionId on the message itself, as with flatten: true.")),
    ("Tracing", "start end", WHOLE_BROWSER),
];

pub fn class_of(method: &str) -> Class {
    static BY_METHOD: LazyLock<HashMap<String, Class>> = LazyLock::new(|| {
        let row = |&(domain, methods, class): &(&'static str, &'static str, _)| {
            methods.split(' ').map(move |name| (format!("{domain}.{name}"), class))
        };
        TABLE.iter().flat_map(row).collect()
    });
    BY_METHOD.get(method).copied().unwrap_or(Refused("`abb reference` lists the methods that are let through."))
}

impl Class {
    fn meaning(self) -> String {
        let rule = match self {
            Passed => return "Passed".into(),
            Local => return "Answered by the gateway".into(),
            Refused(remedy) => return format!("Refused. {remedy}"),
            Filtered(Context) => "the context or object must be in a granted frame",
            Filtered(Node) => "by `objectId` its frame must be granted; by a node's id, every frame of the session",
            Filtered(Frame) => "the frame must be granted",
            Filtered(Process) => "every frame of the session must be granted",
            Filtered(Tab) => "every frame of the tab must be granted",
            Filtered(SetUp) => "a frame that is not granted shows its origin alone",
            Filtered(Script) => "the script runs in granted documents only",
            Filtered(Navigation) => "only to granted addresses",
            Filtered(Request | Paused) => "only requests that a granted frame made",
            Filtered(Cookies) => "needs the cookie permission, and reaches granted sites only",
            Filtered(Origin) => "the origin must be granted",
            Filtered(Input) => "the point or the focus must be in a granted frame",
            Filtered(Picture) => "frames that are not granted are blank",
            Filtered(Files) => "paths must lie under the roots",
        };
        format!("Filtered: {rule}")
    }
}

pub fn as_markdown() -> String {
    let row = |(domain, methods, class): &(&str, &str, Class)| {
        format!("| {domain} | {} | {} |\n", methods.replace(' ', ", "), class.meaning())
    };
    format!("| Domain | Methods | Class |\n|---|---|---|\n{}", TABLE.iter().map(row).collect::<String>())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn each_method_has_one_class() {
        let mut seen = HashSet::new();
        for (domain, methods, class) in TABLE {
            for method in methods.split(' ').map(|name| format!("{domain}.{name}")) {
                assert!(class_of(&method) == *class && seen.insert(method.clone()), "{method}");
            }
        }
    }

    #[test]
    fn what_is_unknown_or_reaches_the_whole_browser_is_refused() {
        let unknown = ["", "Page", "Page.", "page.navigate", "Page.navigate ", "Page.notYetInvented"];
        for method in unknown.into_iter().chain(["Browser.crash", "Target.exposeDevToolsProtocol", "Tracing.start"]) {
            assert!(matches!(class_of(method), Refused(_)), "{method}");
        }
    }

    #[test]
    fn what_reads_or_drives_a_page_is_filtered() {
        for method in
            ["Runtime.evaluate", "Page.navigate", "Page.captureScreenshot", "Input.insertText", "Network.getCookies"]
        {
            assert!(matches!(class_of(method), Filtered(_)), "{method}");
        }
    }
}
