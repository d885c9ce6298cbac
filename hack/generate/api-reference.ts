// docs/reference/api.md, from the same schemas as the CRDs.
import type * as z from 'zod';
import {
  ALLOWED_REPOSITORIES_ANNOTATION,
  API_VERSION,
  ChildAnnotation,
  FENCE_FINALIZER,
  FleetAnnotation,
  Label,
  ResourceAnnotation,
  TrackAnnotation,
} from '../../api/v1alpha1/keys.ts';
import { KINDS } from '../../api/v1alpha1/kinds.ts';
import { at, type Json, listAt, objectAt, parseJson, stringAt } from '../../internal/json.ts';
import { PAGES } from './api-pages.ts';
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
const nameOf = ({ path }: Field) => path.slice('spec.'.length);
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

function trackSpecTable(): string {
  const namespaced = new Set(topFields(KINDS.GitTrack.spec, 'spec').map(({ path }) => path));
  const pages = new Map(Object.entries(PAGES));
  const rows = topFields(KINDS.ClusterGitTrack.spec, 'spec').flatMap((field) => [
    [
      `[${code(nameOf(field))}](../${pages.get(nameOf(field)) ?? ''})`,
      typeOf(field),
      description(field) + (namespaced.has(field.path) ? '' : ' Only on a ClusterGitTrack.'),
    ],
    ...descendants(field).map((inner) => [code(nameOf(inner)), typeOf(inner), description(inner)]),
  ]);
  return table(['Field', 'Type', 'Meaning'], rows);
}

/** It names the inner fields, and leaves their meaning to `kubectl explain`. */
function summaryTable(schema: z.ZodType, name: string): string {
  const rows = topFields(schema, name).map((field) => {
    const inner = fieldsOf(field.schema, field.path).map(({ path }) => code(path.replace(/.*\./, '')));
    return [code(field.path), description(field) + (inner.length > 0 ? ` Fields: ${inner.join(', ')}.` : '')];
  });
  return table(['Field', 'Meaning'], rows);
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
    'The [URLs](../sources/git.md#for-one-namespace) that its GitTracks may fetch.',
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
    FleetAnnotation.placement,
    'annotation',
    'track',
    'gittrack',
    "On a hub: its id, the target's, and the Secret's name. Keep it in backups.",
  ],
  [
    FleetAnnotation.hub,
    'annotation',
    'track',
    'gittrack',
    "In a target, also on a copied Secret: the hub's id. Remove it to let another hub take over.",
  ],
  [
    FleetAnnotation.rootRevision,
    'annotation',
    'track',
    'gittrack',
    'In a target: the revision at which its root on the hub lets it prune.',
  ],
  [
    FleetAnnotation.revisionAwaited,
    'annotation',
    'track',
    'gittrack',
    'In a target: a track on the hub waits for its revision.',
  ],
  [
    TrackAnnotation.dependencies,
    'annotation',
    'track',
    'gittrack',
    'In a target: how the dependencies stand on the hub.',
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
    '`"true"` says that the resource [holds data](../deploying/deletion.md#data), so only a person can delete it.',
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
    'Makes it a [hook](../deploying/hooks.md): `PreSync`, `Sync`, `PostSync`, `SyncFail`, `PreDelete` or `PostDelete`, or several with commas.',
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
    ChildAnnotation.protectedContent,
    'annotation',
    'child',
    'gittrack',
    'The first 20 protected resources in this Namespace or of this CRD.',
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
];

/** The annotations of a child that only gittrack reads. */
const BOOKKEEPING = Object.values(ChildAnnotation).filter((key) => !KEYS.some(([listed]) => listed === key));

export function apiReference(): string {
  const kinds = Object.entries(KINDS).map(([kind, { shortName, namespaced, description }]) => [
    kind,
    code(shortName),
    namespaced ? 'namespace' : 'cluster',
    description,
  ]);
  const blocks = [
    '<!-- Generated from api/v1alpha1 by `npm run generate`. Do not edit. -->',
    '# API reference',
    `Every kind has the apiVersion ${code(API_VERSION)}. ${code('kubectl explain gittrack.status.FIELD')} describes the inner fields of a status.`,
    table(['Kind', 'Short name', 'Scope', 'Purpose'], kinds),
    "## A track's spec",
    trackSpecTable(),
    "## A track's status",
    '[Troubleshooting](../operating/troubleshooting.md) explains each condition and reason.',
    summaryTable(KINDS.GitTrack.status, 'status'),
    '## Children',
    'You can also write a child by hand, with no track. A track names it `kind-name`, as in `deployment-web`, for the common built-in kinds. Otherwise the name is `kind.name.hash`, with 64 bits of the SHA-256 of the group, kind and name.',
    summaryTable(KINDS.GitTrackObject.spec, 'spec'),
    summaryTable(KINDS.GitTrackObject.status, 'status'),
    '## Labels, annotations and the finalizer',
    table(
      ['Key', 'Type', 'On', 'Set by', 'Meaning'],
      KEYS.map(([key = '', ...rest]) => [code(key), ...rest]),
    ),
    `gittrack also keeps records of its own in these annotations, which [keys.ts](../../api/v1alpha1/keys.ts) explains: ${BOOKKEEPING.map(code).join(', ')}.`,
  ];
  return `${blocks.join('\n\n')}\n`;
}
