//! The functions of `js/api.js` that a recipe may call, as names that the compiler checks.
//!
//! Those that give input are left out on purpose: only the gate reaches them.

macro_rules! functions {
    ($($variant:ident $name:literal)*) => {
        #[derive(Clone, Copy)]
        pub enum PageFn { $($variant),* }

        impl PageFn {
            #[cfg(test)]
            const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }
        }
    };
}

functions! {
    AddEndStop "addEndStop"
    Aim "aim"
    AimAtField "aimAtField"
    AimAtPoint "aimAtPoint"
    AimKeys "aimKeys"
    AimSynthetic "aimSynthetic"
    AreOneElement "areOneElement"
    AwaitCalm "awaitCalm"
    AwaitLateAnswer "awaitLateAnswer"
    AwaitTimers "awaitTimers"
    BaseAddress "baseAddress"
    Blocker "blocker"
    Box "box"
    BoxesOfSecrets "boxesOfSecrets"
    BringIntoView "bringIntoView"
    CatchPopups "catchPopups"
    CheckFileInput "checkFileInput"
    CountShown "countShown"
    DescribeField "describeField"
    DropPoint "dropPoint"
    EndFetch "endFetch"
    Entrust "entrust"
    Environment "environment"
    Epoch "epoch"
    FindLists "findLists"
    FindOption "findOption"
    FindScroller "findScroller"
    FocusField "focusField"
    FocusFor "focusFor"
    Focused "focused"
    FrameAt "frameAt"
    FrameBox "frameBox"
    FrameInfo "frameInfo"
    HasCalendarOpen "hasCalendarOpen"
    HideMark "hideMark"
    Highlight "highlight"
    HistoryKey "historyKey"
    Identity "identity"
    InputSoFar "inputSoFar"
    Inspect "inspect"
    IntoFrame "intoFrame"
    IsLoaded "isLoaded"
    HasServiceWorker "hasServiceWorker"
    IsMac "isMac"
    IsSwitchedOff "isSwitchedOff"
    JudgeDrag "judgeDrag"
    KeepSecret "keepSecret"
    LeaveField "leaveField"
    LeaveFocusedField "leaveFocusedField"
    Links "links"
    ListGone "listGone"
    ListTools "listTools"
    Locate "locate"
    Mark "mark"
    Media "media"
    NextChange "nextChange"
    NextFrame "nextFrame"
    NextInCalendar "nextInCalendar"
    NoteChoices "noteChoices"
    NoteDrag "noteDrag"
    NoteFileDrop "noteFileDrop"
    Observe "observe"
    OutOfFrame "outOfFrame"
    LastingTargets "lastingTargets"
    PointOnTrack "pointOnTrack"
    PrepareList "prepareList"
    PressedByKeys "pressedByKeys"
    QuietMs "quietMs"
    RadioInGroup "radioInGroup"
    Read "read"
    ReadFetch "readFetch"
    ReadRecords "readRecords"
    RemoveEndStop "removeEndStop"
    ReadField "readField"
    RequireValidForm "requireValidForm"
    RestOfList "restOfList"
    ScrollList "scrollList"
    ScrollRecords "scrollRecords"
    ScrollState "scrollState"
    ScrollStep "scrollStep"
    ScrollToText "scrollToText"
    SelectText "selectText"
    SelectedNative "selectedNative"
    Settle "settle"
    ShowsAddress "showsAddress"
    ShowsChoice "showsChoice"
    SpotBeside "spotBeside"
    StagePart "stagePart"
    Status "status"
    StampTrace "stampTrace"
    StillThere "stillThere"
    StopWatchingInput "stopWatchingInput"
    Storage "storage"
    StrayFrames "strayFrames"
    Submitter "submitter"
    Surroundings "surroundings"
    TextOfHtml "textOfHtml"
    TextsShown "textsShown"
    Title "title"
    TwoFrames "twoFrames"
    Unstage "unstage"
    UnveilFrames "unveilFrames"
    UploadWay "uploadWay"
    UseAgentsClipboard "useAgentsClipboard"
    VeilFrames "veilFrames"
    Viewport "viewport"
    VisualOffset "visualOffset"
    Vitals "vitals"
    Walk "walk"
    WalkAhead "walkAhead"
    WalkIfQuick "walkIfQuick"
    WaysToClose "waysToClose"
}

impl PageFn {
    /// Its result is a page's text, on its way to a reply, a file or the person.
    pub fn quotes_page(self) -> bool {
        use PageFn::*;
        matches!(self, Walk | WalkAhead | WalkIfQuick | Read | ReadRecords | TextsShown | Links | Surroundings)
    }
}

#[cfg(test)]
mod tests {
    use super::PageFn;

    #[test]
    fn each_is_in_the_page_scripts_and_none_gives_input() {
        let api = include_str!("../../js/api.js");
        let table = |name: &str| -> Vec<_> {
            let body = api.split_once(&format!("const {name} = {{")).unwrap().1.split_once("\n};").unwrap().0;
            body.split(|ch: char| !ch.is_alphanumeric()).collect()
        };
        for name in PageFn::ALL.iter().map(|function| function.name()) {
            assert!(table("FUNCTIONS").contains(&name) && !table("INPUT").contains(&name), "{name}");
        }
    }
}
