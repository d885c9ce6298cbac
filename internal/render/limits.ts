export const MIB = 1024 * 1024;

/** Each is far above real use. docs/sources/manifests.md lists them. */
export const LIMITS = {
  fileBytes: 32 * MIB,
  nesting: 200,
  /** Keys and values in one document, which is parsed in one piece. */
  documentNodes: 1_000_000,
  /** What aliases may add to one file. */
  aliasBytes: 4 * MIB,
  objects: 50_000,
  /** What one render reads, what it gives, and what a tool prints: each on its own. */
  renderBytes: 128 * MIB,
  /** Files and folders that one render visits. */
  entries: 200_000,
  folderDepth: 64,
  nameLength: 255,
  /** Links followed to resolve one path, as on Linux. */
  links: 40,
  globs: 64,
  globLength: 256,
  /** Of `*`, and of `{…}`, between two slashes. */
  globWildcards: 3,
  /** Remote bases, files, charts and submodules of one render. */
  remotes: 100,
  /** By the templates of one render. */
  lookups: 1000,
  /** Each is an argument of helm. */
  setIntegers: 1000,
  /** Objects of one name that go through kustomize. Each takes a build. */
  namesakes: 50,
  /** Charts within charts. */
  chartDepth: 10,
  /** Half of what the controller's pod has by default. Linux alone enforces it. */
  jsonnetBytes: 512 * MIB,
  generatedTracks: 1000,
  renderSeconds: 60,
  toolsAtOnce: 2,
};
