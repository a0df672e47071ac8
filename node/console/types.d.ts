// What the node's routes give, as lib/json.js reads it. node/http/openapi.json describes them.

type Pairs = [key: string, text: string][];
type Tone = "good" | "warn" | "bad" | "plain";
type Child = import("./lib/dom.js").Child;
type Page = import("./lib/page.js").Page;

interface Caller {
  policy: boolean;
  admitted: boolean;
  name: string;
  rights: { subscribe: string[]; history: string[]; monitor: boolean; admin: boolean };
}

interface Status {
  name: string;
  role: string;
  version: string;
  cause?: string;
  uptime_seconds: number;
  events: number;
  removed_events: number;
  used_bytes: number;
  quota_bytes: number;
  settings_needing_restart: number;
  cluster?: string;
}

interface Stored {
  id: string;
  topic: string;
  time: string;
  end: string;
  stored: string;
  source?: string;
  device?: string;
  class?: string;
  rule?: string;
  parts: Pairs;
  causes?: string[];
  causes_omitted?: number;
  flags?: string[];
}

interface Effect extends Stored {
  depth: number;
  pending?: { attempts: number; last_error?: string };
}

interface Series {
  part: string;
  count: number;
  not_numeric: number;
  bucket_ms: number;
  earliest: number;
  latest: number;
  series: {
    topic?: string;
    source?: string;
    count: number;
    min: number;
    max: number;
    mean: number;
    points: [time: number, value: number][];
  }[];
}

interface Peer {
  name: string;
  relation: string;
  state: "up" | "down" | "joining" | "revoked";
  role?: string;
  parent?: string;
  fallback?: string;
  parent_link?: "up" | "cut" | "unknown";
  fallback_link?: "up" | "cut" | "unknown";
  parent_round_trip_ms?: number;
  fallback_round_trip_ms?: number;
  clock?: string;
  clock_offset_ms?: number;
  clock_error_ms?: number;
  backlog?: number;
  heard_seconds_ago?: number;
}

interface Partition {
  partition: number;
  worker?: string;
  state: string;
  backlog?: number;
  lag_ms?: number;
}

interface Cluster {
  part: "central" | "feeder" | "worker";
  name: string;
  cluster: string;
  workers: { name: string; partitions: number[] }[];
  partitions: Partition[];
  feeders: { name: string; lag_ms: number }[];
}

interface Rule {
  name: string;
  kind: string;
  channel: string;
  state: string;
  events: number;
  matches: number;
  late: number;
  state_bytes: number;
  runs_on?: "workers";
  problem?: string;
  document?: string;
  version?: number;
}

interface Condition {
  text: string;
  turned_away: number;
}

interface AbsentPart {
  pattern: number;
  part: string;
  absent: number;
  surveyed: number;
  instead: string[];
}

interface Explanation extends Rule {
  emitted: number;
  horizon: string | null;
  held_until?: string;
  waits_for?: string;
  goes_on_without?: string;
  patterns: {
    name?: string;
    role?: string;
    topic: string;
    class?: string;
    reached: number;
    fitted: number;
    conditions: Condition[];
  }[];
  having: Condition[];
  absent_parts: AbsentPart[];
  waiting_count: number;
  waiting: { for: string; until: string; event?: string; values?: Pairs }[];
}

interface RuleDocument {
  name: string;
  kind: "rules" | "ontology";
  version: number;
  state: string;
  problem?: string;
  origin: string;
  from?: string;
  author?: string;
  stored: string;
  text: string;
}

interface Rollout {
  node: string;
  reachable: boolean;
  name: string;
  to: string;
  version: number | null;
  running: number | null;
  state: string;
  reason?: string;
}

interface Backtest {
  read: number;
  truncated: boolean;
  rules: { name: string; matches: number }[];
  derived: number;
  events: Stored[];
  warnings: string[];
}

interface Sighting {
  source: string;
  last_seen: string;
  events: number;
  event?: Stored;
}

interface Hid {
  hid: string;
  description: string;
  endpoint: string;
  attributes?: Pairs;
  node: string;
  reachable: boolean;
}

interface Subscription {
  id: number;
  kind: string;
  topic: string;
  url?: string;
  name?: string;
  hid?: string;
  description?: string;
  state: string;
  backlog: number;
  delivered: number;
  skipped: number;
  expired: number;
  failures: number;
  class?: string;
  format?: string;
  blocked_on?: string;
  last_error?: string;
}

interface Run {
  id: string;
  flow: string;
  state: string;
  rule?: string;
  started: string;
  ended?: string;
  arguments: Pairs;
  step?: string;
  error?: string;
  last_error?: string;
  definition: string;
  steps: {
    name?: string;
    action: string;
    undo?: string;
    state: string;
    error?: string;
    results?: Pairs;
  }[];
}

interface FlowDefinition {
  name: string;
  parameters: string[];
  definition: string;
}

interface WaitingCall {
  id: string;
  service: string;
  operation: string;
  arguments: Pairs;
  requested: string;
  expires?: string;
  attempts: number;
  last_error?: string;
}

interface Term {
  iri: string;
  name: string;
  label?: string;
  comment?: string;
}

interface EventClass extends Term {
  event: boolean;
  core: boolean;
  parents: string[];
  equivalents: string[];
  topics: string[];
}

interface Result {
  key: string;
  property?: string;
  unit?: string;
  minimum?: number;
  maximum?: number;
}

interface Described extends Term {
  observes?: string[];
  description: Record<string, string>;
}
