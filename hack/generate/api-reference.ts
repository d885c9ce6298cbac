// docs/reference/api.md, from the same schemas as the CRDs.
import { dump } from 'js-yaml';
import type * as z from 'zod';
import {
  API_VERSION,
  ALLOWED_REPOSITORIES_ANNOTATION,
  ChildAnnotation,
  FENCE_FINALIZER,
  Label,
  ResourceAnnotation,
  TrackAnnotation,
} from '../../api/v1alpha1/keys.ts';
import { KINDS } from '../../api/v1alpha1/kinds.ts';
import { at, listAt, objectAt, parseJson, stringAt, type Json } from '../../internal/json.ts';
import { CHILD_EXAMPLE, TRACK_BASE, TRACK_EXAMPLES } from './api-examples.ts';
import { openApiSchema } from './crds.ts';

interface Field {
  path: string;
  schema: Json | undefined;
  required: boolean;
}

function fieldsOf(schema: Json | undefined, parent: string): Field[] {
  const holder = at(schema, 'items') ?? schema;
  const prefix = holder === schema ? parent : `${parent}[]`;
  return Object.entries(objectAt(holder, 'properties')).map(([name, inner]) => ({
    path: `${prefix}.${name}`,
    schema: inner,
    required: listAt(holder, 'required').includes(name),
  }));
}

const topFields = (schema: z.ZodType, name: string) =>
  fieldsOf(parseJson(JSON.stringify(openApiSchema(schema))), name);
const descendants = ({ schema, path }: Field): Field[] =>
  fieldsOf(schema, path).flatMap((field) => [field, ...descendants(field)]);
const description = ({ schema }: Field) => stringAt(schema, 'description') ?? '';
const code = (text: string) => `\`${text}\``;

function typeOf({ schema, required }: Field): string {
  const choices = listAt(schema, 'enum').flatMap((choice) =>
    typeof choice === 'string' && choice ? code(choice) : [],
  );
  const [type = '', item] = [stringAt(schema, 'type'), stringAt(schema, 'items', 'type')];
  const byDefault = stringAt(schema, 'default');
  const name = choices.length > 0 ? choices.join(' or ') : item ? `list of ${item}s` : type;
  return [name, required && 'required', byDefault && `default ${code(byDefault)}`].filter(Boolean).join(', ');
}

function table(head: string[], rows: string[][]): string {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function section(field: Field, ...more: string[]): string[] {
  const rows = descendants(field).map((inner) => [code(inner.path), typeOf(inner), description(inner)]);
  const inner = rows.length > 0 ? [table(['Field', 'Type', 'Meaning'], rows)] : [];
  return [`### ${code(field.path)}`, `Type: ${typeOf(field)}.`, description(field), ...inner, ...more];
}

function example(kind: keyof typeof KINDS, name: string, spec: object): string {
  const metadata = { name, ...(KINDS[kind].namespaced && { namespace: 'shop' }) };
  return `\`\`\`yaml\n${dump({ apiVersion: API_VERSION, kind, metadata, spec }, { lineWidth: -1 })}\`\`\``;
}

function trackSpecSections(): string[] {
  const namespaced = new Set(topFields(KINDS.GitTrack.spec, 'spec').map(({ path }) => path));
  const examples = new Map(Object.entries(TRACK_EXAMPLES));
  return topFields(KINDS.ClusterGitTrack.spec, 'spec').flatMap((field) => {
    const { spec, page } = examples.get(field.path.slice('spec.'.length)) ?? {};
    const kind = namespaced.has(field.path) ? 'GitTrack' : 'ClusterGitTrack';
    const notes = [
      kind === 'ClusterGitTrack' && 'Only on a ClusterGitTrack.',
      page && `See [${page.split('#')[0] ?? ''}](${page}).`,
    ];
    const note = notes.filter(Boolean).join(' ');
    return section(field, ...(note ? [note] : []), example(kind, 'shop', { ...TRACK_BASE, ...spec }));
  });
}

const KEYS = [
  [
    TrackAnnotation.reconcileRequestedAt,
    'annotation',
    'track',
    'you',
    'Any new value makes the track fetch at once, and retry what has failed.',
  ],
  [
    ALLOWED_REPOSITORIES_ANNOTATION,
    'annotation',
    'Namespace',
    'you',
    'The [URLs](git.md#for-one-namespace) that its GitTracks may fetch.',
  ],
  [
    TrackAnnotation.approvePrune,
    'annotation',
    'track',
    'you',
    'Set it to `status.pendingPrune.id` to approve that deletion.',
  ],
  [
    TrackAnnotation.approveSync,
    'annotation',
    'track',
    'you',
    'Set it to `status.pendingSync.id` to approve that change.',
  ],
  [
    TrackAnnotation.pin,
    'annotation',
    'track',
    '`gittrack rollback`',
    'The revision to stay at. A space and a key of `status.recipes` may follow.',
  ],
  [
    TrackAnnotation.endRollback,
    'annotation',
    'track',
    '`gittrack resume`',
    'Set it to `status.rollback.id` to try the failed revision again.',
  ],
  [
    TrackAnnotation.changedBy,
    'annotation',
    'track',
    '`gittrack suspend`, `resume`',
    'Who wrote one generation of the spec, as `7 (by ada)`.',
  ],
  [
    TrackAnnotation.deleteData,
    'annotation',
    'track',
    'gittrack',
    'Set by `gittrack delete --cascade`: the data that a person has confirmed to delete.',
  ],
  [
    TrackAnnotation.runDeleteHooks,
    'annotation',
    'track',
    '`gittrack delete`',
    'While it starts with the UID of the track and a slash, the track runs its delete hooks in place of a sync.',
  ],
  [
    Label.shard,
    'label',
    'track',
    'you',
    'The `--shard` that handles the track. It is copied to the children.',
  ],
  [
    ResourceAnnotation.updateStrategy,
    'annotation',
    'resource',
    'you',
    '`update` (the default), `never` or `recreate`.',
  ],
  [
    ResourceAnnotation.prune,
    'annotation',
    'resource',
    'you',
    'With `disabled`, the resource stays when Git drops it, or its track is deleted.',
  ],
  [
    ResourceAnnotation.holdsData,
    'annotation',
    'resource',
    'you',
    '`"true"` says that the resource [holds data](deletion.md#data), so only a person can delete it.',
  ],
  [
    ResourceAnnotation.ignoreFields,
    'annotation',
    'resource',
    'you',
    'The fields that others may set, as JSON pointers separated by commas.',
  ],
  [
    ResourceAnnotation.wave,
    'annotation',
    'resource',
    'you',
    'An integer. The objects of a lower wave are applied first, and must be healthy. The default is 0.',
  ],
  [
    ResourceAnnotation.hook,
    'annotation',
    'resource',
    'you',
    'Makes it a [hook](hooks.md): `PreSync`, `Sync`, `PostSync`, `SyncFail`, `PreDelete` or `PostDelete`, or several with commas.',
  ],
  [
    ResourceAnnotation.hookDeletePolicy,
    'annotation',
    'resource',
    'you',
    '`BeforeHookCreation` (the default), `HookSucceeded` or `HookFailed`, or several with commas.',
  ],
  [
    ResourceAnnotation.substitute,
    'annotation or label',
    'resource',
    'you',
    'With `disabled`, no variable is filled into the object.',
  ],
  [
    ResourceAnnotation.hookRun,
    'annotation',
    'resource',
    'gittrack',
    'The run for which the resource of a hook was made.',
  ],
  [
    Label.managedBy,
    'label',
    'resource',
    'gittrack',
    '`gittrack`, or `gittrack.<shard>`. The controller watches resources by this label.',
  ],
  [
    FENCE_FINALIZER,
    'finalizer',
    'track, child',
    'gittrack',
    'It makes an orphan delete safe, and stays for two minutes after the object becomes the owner of another.',
  ],
  [
    ChildAnnotation.driftPolicy,
    'annotation',
    'child',
    'gittrack',
    'Whether changes by hand are left alone (`Report`) or undone once the child has no track.',
  ],
  [
    ChildAnnotation.adopted,
    'annotation',
    'child',
    'gittrack',
    'A track has taken the child over, so no rollback deletes it.',
  ],
  [
    ChildAnnotation.takenFrom,
    'annotation',
    'child',
    'gittrack',
    'The UID of a track that is about to be deleted, and so may not adopt the child again.',
  ],
  [
    ChildAnnotation.awaitedBy,
    'annotation',
    'child',
    'gittrack',
    'The UID of the track that handed the child over. That track deletes nothing until the new owner has applied the child.',
  ],
  [
    ChildAnnotation.protectedContent,
    'annotation',
    'child',
    'gittrack',
    'The first 20 protected resources in this Namespace or of this CRD.',
  ],
  [
    ChildAnnotation.deletionApproved,
    'annotation',
    'child',
    'gittrack',
    'The UID of a resource that holds data, in the moments between an approval and its deletion.',
  ],
  [
    ChildAnnotation.earlierMounts,
    'annotation',
    'child',
    'gittrack',
    'The ConfigMaps and Secrets that pods of an earlier manifest may still use.',
  ],
  [
    ChildAnnotation.clusterInputs,
    'annotation',
    'child',
    'gittrack',
    'Tells an inner track that its spec or input changed with the cluster, and not with Git.',
  ],
  [
    ChildAnnotation.generatedIn,
    'annotation',
    'child',
    'gittrack',
    'The `status.release.number` in which a chart generated values for the manifest.',
  ],
  [
    ChildAnnotation.releaseRevision,
    'annotation',
    'child',
    'gittrack',
    'The `.Release.Revision` at which the child was written, if its chart reads that.',
  ],
  [
    ChildAnnotation.generatedKeys,
    'annotation',
    'child',
    'gittrack',
    'The first 100 keys of a Secret that hold generated values.',
  ],
  [
    ChildAnnotation.hiddenFields,
    'annotation',
    'child, inner track, ConfigMap',
    'gittrack',
    'The fields that are made from a secret value, which messages and diffs hide.',
  ],
  [
    ChildAnnotation.lateHiddenFields,
    'annotation',
    'child',
    'gittrack',
    'More such fields, found after the manifest was written. They join the others when it next changes.',
  ],
  [
    ChildAnnotation.earlierHiddenFields,
    'annotation',
    'child',
    'gittrack',
    'The same for an earlier manifest. Diffs hide these until the new one is applied.',
  ],
  [ChildAnnotation.resource, 'annotation', 'child', 'gittrack', "The resource's `group/Kind/name`."],
  [
    ChildAnnotation.track,
    'annotation',
    'child',
    'gittrack',
    'The track that last wrote the child, as `Kind/name`.',
  ],
  [ChildAnnotation.file, 'annotation', 'child', 'gittrack', 'The file that declares the resource.'],
  [
    ChildAnnotation.revision,
    'annotation',
    'child',
    'gittrack',
    'The commit at which the child last changed.',
  ],
  [
    ChildAnnotation.handedTo,
    'annotation',
    'child',
    'gittrack',
    'The UID of the track that is to take the child over.',
  ],
  [
    `${ChildAnnotation.claimPrefix}<uid>`,
    'annotation',
    'child',
    'gittrack',
    'Says that the track with this UID declares the resource too.',
  ],
];

export function apiReference(): string {
  const kinds = Object.entries(KINDS).map(([kind, { shortName, namespaced, description }]) => [
    kind,
    code(shortName),
    namespaced ? 'namespace' : 'cluster',
    description,
  ]);
  const sections = (schema: z.ZodType, name: string) =>
    topFields(schema, name).flatMap((field) => section(field));
  const blocks = [
    '<!-- Generated from api/v1alpha1 by `npm run generate`. Do not edit. -->',
    '# API reference',
    `Every kind has the apiVersion ${code(API_VERSION)}. You create a _track_, which is a GitTrack or ClusterGitTrack. For each manifest in Git, the track creates a _child_, which is a GitTrackObject or ClusterGitTrackObject. The child applies the _resource_, which is the object that the manifest describes.`,
    table(['Kind', 'Short name', 'Scope', 'Purpose'], kinds),
    example('GitTrack', 'shop', TRACK_BASE),
    "## A track's spec",
    ...trackSpecSections(),
    "## A track's status",
    '[troubleshooting.md](troubleshooting.md) explains each condition and reason.',
    ...sections(KINDS.GitTrack.status, 'status'),
    '## Children',
    'A track writes one child for each object. You can also write a child by hand, with no track.',
    example('GitTrackObject', 'configmap-greeting', CHILD_EXAMPLE),
    'A child is named `kind-name`, as in `deployment-web`, for the common built-in kinds. Where that could be ambiguous or invalid, the name is `kind.name.hash`, with 64 bits of the SHA-256 of the group, kind and name.',
    ...sections(KINDS.GitTrackObject.spec, 'spec'),
    ...sections(KINDS.GitTrackObject.status, 'status'),
    '## Labels, annotations and the finalizer',
    table(
      ['Key', 'Type', 'On', 'Set by', 'Meaning'],
      KEYS.map(([key = '', ...rest]) => [code(key), ...rest]),
    ),
  ];
  return `${blocks.join('\n\n')}\n`;
}
