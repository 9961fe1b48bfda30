// The data that report/src/share/html/ puts into the page. Times are nanoseconds from `start`.

/** Its ids index the table of that name; `holder` and `waiter` index `sites`. Entry 0 is `[other]`. */
type Dimension = "group" | "lock" | "holder" | "holderThread" | "waiter" | "waiterThread" | "bin";

type Role = "holder" | "waiter";

/** For some dimensions, the id of each row. */
type IdColumns = Partial<Record<Dimension, ArrayLike<number>>>;

/** Exact sums. With `bin` they are numbers of waits, and otherwise blocked time. */
interface CubeColumns {
  /** Whether the slices mean anything. */
  timed: boolean;
  ids: IdColumns;
  /** A row's first slice, and how many follow. */
  first: number[];
  more: number[];
  amount: number[];
}

/** Waits in the order of their start, and all their parts in the same order. */
interface WaitColumns {
  ids: IdColumns;
  /** The time from the start of the wait before. */
  after: number[];
  length: number[];
  /** The blocked time that it stands for; 0 for its own; -1 if it is here only as one of the longest. */
  standsFor: number[];
  open: number[];
  /** How many parts it has. */
  parts: number[];
  partIds: IdColumns;
  /** The time from the end of the part before, or from the start of the wait. */
  partAfter: number[];
  partLength: number[];
  /** Its length less its blocked time. */
  partSpared: number[];
}

/** Where a thread held a lock or waited for it. */
interface Site {
  /** The nodes of its locking frame, and of the innermost frame of what it was doing. */
  locking: number;
  doing: number;
  /** The frame that a finding would name. */
  cause: number;
  /** File and line of the locking frame, or empty. */
  place: string;
  inferred: boolean;
  /** Whether it is the key of time that goes to no thread. */
  holderless: boolean;
}

/** One way to wait for locks that a report lists as one. */
interface Group {
  family: number;
  name: string;
  locks: number;
  class: string;
  kind: string;
}

interface PageData {
  /** When the first slice begins, counted from the start of the recording. */
  start: number;
  duration: number;
  blocked: number;
  sliceLength: number;
  slices: number;
  /** The name of hand-off's frame. */
  handOff: string;
  frames: string[];
  appFrames: number[];
  /** The tree of stacks. For each node: how many nodes before it its caller is, or 0; and its frame. */
  callers: number[];
  callees: number[];
  sites: Site[];
  threads: string[];
  holderlessThreads: number[];
  locks: string[];
  groups: Group[];
  waits: WaitColumns;
  /** How long the waits can be that `waits` lacks. Null if it has all. */
  omitted: { slices: number[]; group: number[]; waiterThread: number[] } | null;
  /** The simplest first. None if `waits` has all. */
  cubes: CubeColumns[];
  /** The least length of a wait in each bin. */
  bins: number[];
  /** For each kind of span, the time that it takes of each slice. */
  spans: { name: string; lasts: boolean; time: number[] }[];
  markers: { time: number; name: string }[];
  omittedMarkers: number;
}

/** The time from `from` up to `to`. */
interface Times {
  from: number;
  to: number;
}

/** Admits the ids of a dimension for which `mask` has a 1. */
interface Test {
  dimension: Dimension;
  mask: Uint8Array;
}

interface Filter {
  range: Times | null;
  tests: Test[];
}

/** Blocked time or a number of waits, and whether it is counted rather than estimated. */
interface Amount {
  sum: number;
  exact: boolean;
}
