// The data that report/src/share/html/ puts into the page. Times are nanoseconds from `start`.

/** An axis of a cube. Its ids index the table of that name; `holder` and `waiter` index `sites`. */
type Dimension = "class" | "lock" | "holder" | "holderThread" | "waiter" | "waiterThread" | "bin";

/** Sums by some dimensions. */
interface Cube {
  dimensions: Dimension[];
  /** Whether the sums are kept for each time slice. */
  timed: boolean;
  /** One id for each dimension, then pairs of slice and sum. */
  rows: number[][];
}

/** A stack that ends at the frame that takes or releases a lock. */
interface Site {
  /** Indexes of `frames`, from the root. */
  frames: number[];
  /** File and line of the last frame, or empty. */
  place: string;
  inferred: boolean;
}

interface Wait {
  start: number;
  length: number;
  open: boolean;
  lock: number;
  waiter: number;
  waiterThread: number;
  /** The largest parts of its blame. */
  parts: { holder: number; holderThread: number; length: number }[];
}

interface PageData {
  /** When the first slice begins, counted from the start of the recording. */
  start: number;
  duration: number;
  blocked: number;
  sliceLength: number;
  slices: number;
  frames: string[];
  sites: Site[];
  threads: string[];
  classes: { name: string; kind: string }[];
  locks: string[];
  /** Blocked time. Each cube adds up to `blocked`; the more precise ones come first. */
  cubes: Cube[];
  /** Numbers of waits by lock and bin. */
  histogram: Cube;
  /** The least length of a wait in each bin. */
  bins: number[];
  /** Longest first. */
  longest: Wait[];
  /** For each kind of span, the time that it takes of each slice. */
  spans: { name: string; time: number[] }[];
  markers: { time: number; name: string }[];
  omittedMarkers: number;
}

/** The ids of one dimension that the user chose. */
interface Choice {
  label: string;
  ids: Set<number>;
}

/** Slices from `from` up to but without `to`. */
interface Slices {
  from: number;
  to: number;
}

interface Filter {
  range: Slices | null;
  choices: Map<Dimension, Choice>;
}

type Coordinates = Record<Dimension, number>;
