// What the popup and the dashboard handle. `gateway/src/surfaces/person/state.rs` makes the state.

export interface Question {
  id: string;
  kind: string;
  agent: string;
  tabId: number;
  site: string;
  text: string;
  title?: string;
  element?: string;
  around?: string;
  body?: string | null;
  fields?: [name: string, value: string][];
}

export interface Site {
  pattern: string;
  effect: 'allowed' | 'denied' | 'none';
  level?: string;
  origins: string[];
  pass: string[];
}

export interface Browser {
  id: string;
  name: string;
  profile: string;
  link: string;
  grantedOrigins: string[] | null;
  sites: Site[];
  cookies: boolean;
  files: boolean;
  requests: { host: string; agent: string; times: number }[];
}

export interface Tab {
  id: number;
  granted: boolean;
  url: string;
  title: string;
  current: boolean;
  held: boolean;
  own: boolean;
  profile: string;
  /** As `emulate` tells it. */
  emulation?: Record<string, any>;
}

export interface Call {
  action: string;
  began: number;
  tabId: number | null;
  step: string | null;
  transfer: { bytes: number; total: number; rows: boolean } | null;
}

/** A line of the audit log, or raw CDP commands in a row. */
export type Step = Record<string, any>;

export interface Agent {
  id: string;
  /** Empty for the tab that is pinned for the next agent. */
  name: string;
  connected: boolean;
  follows: boolean;
  takesVideo?: boolean;
  tabs: Tab[];
  calls: Call[];
  steps: Step[];
}

export interface Taught {
  name: string;
  tabId: number;
  site: string;
  stage: string;
  steps: number;
  gaps: { what: string; site: string | null }[];
  path: string | null;
  params: string[];
  needs: string[];
  failure: Reply | null;
}

export interface Badge {
  state: string;
  waiting: number;
  followers: string[];
  lastWord: number;
}

export interface State {
  version: string;
  port: number;
  browsers: Browser[];
  misfit: string | null;
  sites: Site[];
  grants: { files: boolean; cookies: boolean | null };
  stopped: { by: string; time: string } | null;
  badge: Badge;
  waiting: Question[];
  agents: Agent[];
  teaching: Taught | null;
  pictures: boolean;
  logged: number;
}

/** A Stop or a Resume that the gateway has not confirmed yet. */
export interface Press {
  stopped: boolean;
  at: number;
}

/** What a page knows. Only `link` and `press` are its own. */
export interface Known {
  /** `live`, or a key of `words.js` that says why not. */
  link: string;
  press?: Press;
  /** The latest, which may be from before the link was lost. */
  badge?: Badge;
  state?: State;
  /** The id of the browser that the extension is in. */
  own?: string;
  /** It was paired by a code, and not through its folder. */
  fromStore?: boolean;
}

export interface Reply {
  ok: boolean;
  data?: any;
  error?: string;
  wider?: { patterns: string[]; files: boolean; cookies: boolean };
}

/** An element as `view.js` is to draw it. */
export interface View {
  tag: string;
  props: Record<string, any>;
  children: (View | string)[];
}

export type Content = View | string | false | null | undefined | Content[];
