// `migrate argocd --path`. One checkout holds every case, so that the program runs once for all.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { load, loadAll } from 'js-yaml';
import { beforeAll, describe, expect, test } from 'vitest';
import { application, applicationSet, appProject, HERE } from '../../support/argocd.ts';
import { chartFiles, folderWith, tool } from '../../support/charts.ts';
import { expectNoneOf } from '../../support/leaks.ts';
import {
  configMap,
  deployment,
  filesOf,
  manifest,
  merge,
  secret,
  service,
  toYaml,
} from '../../support/manifests.ts';
import { callGittrack } from '../../support/warm-program.ts';

const repoURL = 'https://git.example.com/org/deploy.git';
const CHARTS = 'https://charts.example.com';
const FLAT = ['*.{yaml,yml,json}'];
const at = (folder, more = {}) => ({ source: { repoURL, path: folder, ...more } });
const plain = (more) => ({ ...at('plain'), ...more });
const chart = (helm) => ({ source: { repoURL: CHARTS, chart: 'shop', targetRevision: '1.x', helm } });
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));
const EVERY_KIND = [{ group: '*', kind: '*' }];

const PARAMETERS = [
  { name: 'a.b', value: '3' },
  { name: 'a.c', value: '3', forceString: true },
  { name: 'list[1].on', value: 'True' },
  { name: 'dotted\\.name', value: '{x,7}' },
  { name: 'zero', value: '007' },
  { name: 'image.tag', value: '20250314' },
  { name: 'list[2]', value: '+20250314' },
];
const EXTRA_ENV = [
  { name: 'LOG_LEVEL', value: 'info' },
  { name: 'TOKEN', valueFrom: { secretKeyRef: { name: 'app', key: 'token' } } },
];
const tokenRef = { secretName: 'host', key: 'pat' };
const PULL_REQUESTS = {
  hub: [
    { github: { owner: 'o', repo: 'r', labels: ['preview'], tokenRef } },
    {
      type: 'GitHub',
      repository: 'https://github.com/o/r',
      labels: ['preview'],
      secretName: expect.any(String),
    },
  ],
  lab: [
    { gitlab: { project: 'g/s/r', api: 'https://lab.example.com/' } },
    { type: 'GitLab', repository: 'https://lab.example.com/g/s/r' },
  ],
  cloud: [
    {
      bitbucket: { owner: 'o', repo: 'r', api: 'https://api.bitbucket.org/2.0' },
      filters: [{ branchMatch: '^feature/' }, { branchMatch: '.*-try$' }],
    },
    { repository: 'https://bitbucket.org/o/r', branches: ['feature/*/**', '**/*-try'] },
  ],
  center: [
    { bitbucketServer: { project: 'p', repo: 'r', api: 'https://bb.example.com/rest' } },
    { type: 'Bitbucket', repository: 'https://bb.example.com/scm/p/r' },
  ],
  devops: [
    { azuredevops: { organization: 'o', project: 'my p', repo: 'r' } },
    { type: 'AzureDevOps', repository: 'https://dev.azure.com/o/my%20p/_git/r' },
  ],
};
const inShell = (script) => ({ command: ['sh', '-c'], args: [script] });
const PLUGINS = {
  overlay: { generate: inShell('kustomize build --enable-helm') },
  chart: {
    version: 'v1',
    init: { command: ['helm', 'dependency', 'build'] },
    generate: inShell(
      'helm template $ARGOCD_APP_NAME . $ARGOCD_ENV_FLAGS -f "../env/${ARGOCD_ENV_STAGE}.yaml" --set "a.c=x y" --include-crds',
    ),
  },
  foreign: { generate: inShell('helm template shop . --set region=$REGION') },
  claiming: { discover: { fileName: './*.cue' }, generate: inShell('cue export') },
  piped: { generate: inShell('kustomize build . | envsubst') },
  executing: { generate: inShell('kustomize build --enable-exec .') },
};
const KUSTOMIZE = {
  namePrefix: 'a-',
  nameSuffix: '-z',
  images: ['example.com/app=mirror.example.com:5000/app:2'],
  replicas: [{ name: 'web', count: '3' }],
  commonAnnotations: { team: 'a' },
  commonLabels: { tier: 'b' },
  labelWithoutSelector: true,
  labelIncludeTemplates: true,
  namespace: 'other',
};

const EU = 'https://eu.example.com';
const updating = (options) => ({
  annotations: Object.fromEntries(
    Object.entries(options).map(([key, value]) => [`argocd-image-updater.argoproj.io/${key}`, value]),
  ),
});
const labelling = (namespace, labels) =>
  plain({
    destination: { namespace },
    syncPolicy: { syncOptions: ['CreateNamespace=true'], managedNamespaceMetadata: { labels } },
  });
const imageUpdater = (name, spec) =>
  manifest('argocd-image-updater.argoproj.io/v1alpha1/ImageUpdater', { name, namespace: 'argocd' }, { spec });
const argoSecret = (name, type, data, labels = {}) =>
  secret({ name, labels: { 'argocd.argoproj.io/secret-type': type, ...labels } }, data);

/** By name: the Application's spec, a part of the track's spec, a note, and perhaps the Application's annotations. */
const CONVERTED = {
  'inflated-own': [at('inflated/own'), {}, /was not rendered/],
  'inflated-equal': [at('inflated/equal'), {}, /was not rendered/],
  jsonnet: [
    at('jsonnet', {
      directory: {
        jsonnet: {
          extVars: [{ name: 'app', value: '$ARGOCD_APP_NAME' }],
          tlas: [{ name: 'size', value: '1', code: true }],
          libs: ['lib'],
        },
      },
    }),
    { renderer: 'Jsonnet', include: ['*.{yaml,yml,json,jsonnet}'] },
  ],
  automatic: [plain({}), { reference: 'HEAD', subPath: 'plain', include: FLAT, defaultNamespace: 'shop' }],
  manual: [plain({ syncPolicy: null }), { approval: 'Manual', prune: 'Never', driftPolicy: 'Report' }],
  range: [at('./plain/', { targetRevision: '1.*' }), { reference: 'semver:1.*', subPath: 'plain' }],
  options: [
    plain({
      syncPolicy: {
        syncOptions: ['CreateNamespace=true', 'PruneLast=true', 'Replace=true', 'Prune=confirm'],
      },
    }),
    { createNamespace: true, prune: 'Never' },
    /Replace=true has no equivalent/,
  ],
  globs: [
    at('plain', { directory: { recurse: true, include: '{*.yaml,*.yml}', exclude: 'below/old/*' } }),
    { include: ['**/*.yaml', '**/*.yml'], exclude: ['below/old/*', 'below/skipped.yaml'] },
  ],
  ignoring: [
    plain({
      ignoreDifferences: [
        {
          group: 'apps',
          kind: '*',
          jsonPointers: ['/spec/replicas'],
          jqPathExpressions: ['.metadata.labels["a/b"]', '.spec.x[].y'],
        },
      ],
    }),
    { ignoreFields: [{ target: { group: 'apps' }, paths: ['/spec/replicas', '/metadata/labels/a~1b'] }] },
    /\.spec\.x\[\]\.y is left out/,
  ],
  helm: [
    at('chart', {
      helm: { values: 'a: {d: null}\nlist: [1, {off: 2}]', parameters: PARAMETERS, valueFiles: [] },
    }),
    { helm: { releaseName: 'helm' } },
  ],
  files: [
    at('chart', {
      helm: {
        releaseName: 'r',
        valueFiles: ['/env/$ARGOCD_APP_NAME.yaml', 'gone.yaml'],
        ignoreMissingValueFiles: true,
      },
    }),
    { helm: { releaseName: 'r', valuesFiles: ['../env/files.yaml'] } },
    /chart\/gone.yaml does not exist/,
  ],
  registry: [
    { source: { repoURL: 'registry.example.com/charts', chart: 'shop', targetRevision: '1.0.0' } },
    { helm: { chart: { repository: 'oci://registry.example.com/charts', name: 'shop', version: '1.0.0' } } },
  ],
  // What Git has stays in Git, whatever it looks like.
  password: [
    chart({ valuesObject: { db: { password: 'in-git' }, extraEnv: EXTRA_ENV } }),
    { helm: { values: { db: { password: 'in-git' }, extraEnv: EXTRA_ENV } } },
  ],
  pin: [
    chart({ parameters: [{ name: 'db.password', value: '87654321' }] }),
    { helm: { parameters: [{ name: 'db.password', value: '87654321' }] } },
  ],
  azure: [
    {
      source: {
        repoURL: 'https://org@dev.azure.com/org/shop/_git/app',
        path: '.',
        directory: { recurse: true },
      },
    },
    { repository: 'https://dev.azure.com/org/shop/_git/app' },
    /was not rendered/,
  ],
  'by-plugin': [at('base', { plugin: { name: 'overlay' } }), { subPath: 'base' }],
  'by-helm-plugin': [
    at('chart', {
      plugin: {
        name: 'chart-v1',
        env: [
          { name: 'STAGE', value: 'files' },
          { name: 'FLAGS', value: '-n $ARGOCD_APP_NAMESPACE' },
        ],
      },
    }),
    {
      helm: {
        releaseName: 'by-helm-plugin',
        valuesFiles: ['../env/files.yaml'],
        values: { a: { c: 'x y' } },
      },
    },
  ],
  'far-reaching': [
    { ...at('wide'), project: 'team' },
    { serviceAccountName: 'argocd-project-team', serviceAccountNamespace: 'gittrack-system' },
    /roles that stand for the AppProject team/,
  ],
  sources: [
    {
      sources: [
        chart({ valueFiles: ['$v/env/files.yaml'] }).source,
        { repoURL, ref: 'v', targetRevision: 'prod' },
        at('plain').source,
      ],
    },
    {
      repository: repoURL,
      reference: 'prod',
      helm: { chart: { name: 'shop' }, valuesFiles: ['env/files.yaml'] },
    },
  ],
  kustomize: [at('base', { kustomize: KUSTOMIZE }), { kustomize: { namespace: 'other' } }],
  updated: [
    at('updated'),
    { kustomize: { images: [{ name: 'example.com/app', newTag: '9' }] } },
    /\.argocd-source-updated\.yaml is copied/,
  ],
  mixed: [at('mixed'), { subPath: 'mixed' }, /leaves out Argo CD's own objects/],
  ssh: [
    { source: { repoURL: 'git@private.example.com:org/app.git', path: 'app', directory: { recurse: true } } },
    { deployKey: { secretName: 'argocd-org-ssh', secretNamespace: 'gittrack-system', key: 'identity' } },
    /copies the repository's credentials/,
  ],
  far: [
    plain({ destination: { server: EU } }),
    { cluster: { secretName: 'eu', secretNamespace: 'gittrack-system' } },
    /gittrack cluster add eu --context CONTEXT -n gittrack-system --cluster-wide .*--label ring=canary$/,
  ],
  'far-team': [
    plain({ project: 'abroad', destination: { server: null, name: 'eu' } }),
    { cluster: { secretName: 'eu' }, serviceAccountName: 'argocd-project-abroad' },
    /kubectl apply --context CONTEXT -f gittrack\/rights-in\/eu$/,
  ],
  identity: [
    { source: { repoURL: 'registry.azurecr.io/charts', chart: 'shop' } },
    {
      cloudIdentity: {
        provider: 'Azure',
        serviceAccountName: 'argocd-repo-server',
        serviceAccountNamespace: 'argocd',
      },
    },
    /keep it when you uninstall/,
  ],
  'by-updater': [
    at('base'),
    { images: [{ name: 'example.com/app', tag: 'main' }] },
    /adds the digest/,
    updating({ 'image-list': 'outdated=example.com/old' }),
  ],
  'by-updater-pattern': [
    at('base'),
    { images: [{ name: 'example.com/other', range: '1.x' }] },
    /adds the digest/,
  ],
  labelled: [labelling('joint', { a: '1' }), { createNamespace: true }, /has become a Namespace/],
  'labelled-too': [labelling('joint', { b: '2' }), {}, /has become a Namespace/],
  'own-namespace': [{ ...labelling('taken', { a: '1' }), ...at('namespace') }, {}],
  installer: [at('installer/prod'), { kustomize: { patches: expect.any(Array) } }, /it installs Argo CD/],
  'unread-jsonnet': [
    {
      source: {
        repoURL: 'https://git.example.com/org/other',
        path: '.',
        directory: { include: 'main.jsonnet' },
      },
    },
    { renderer: 'Jsonnet', include: ['main.jsonnet'] },
    /was not rendered/,
  ],
  'beside-root': [at('bootstrap'), { subPath: 'bootstrap' }, /was not rendered/],
  images: [
    at('base'),
    {
      images: [
        { name: 'example.com:5000/app', range: '~1.2' },
        { name: 'nginx', tag: 'stable' },
        { name: 'redis', range: '*' },
      ],
    },
    /adds the digest/,
    updating({
      'image-list': 'example.com:5000/app:~1.2, web=nginx:stable, redis',
      'web.update-strategy': 'digest',
    }),
  ],
  'night-job': [
    plain({ project: 'timed' }),
    { windows: [{ kind: 'Deny', schedule: '0 22 * * *', duration: '8h', timeZone: 'Europe/Berlin' }] },
    /sync --force/,
  ],
};

const NOT_CONVERTED = {
  'inflated-open': [at('inflated/open'), /shop in inflated\/open has no namespace/],
  'inflated-other': [at('inflated/other'), /Argo CD takes the destination's, and the track other/],
  'inflated-local': [at('inflated/local'), /would have ConfigMap other\/open, which its chart leaves/],
  contested: [at('contested'), /each deploy ConfigMap shop\/contested/],
  contesting: [at('contested'), /each deploy ConfigMap shop\/contested/],
  'far-parent': [{ ...at('unseen'), destination: { server: EU } }, /Argo CD of another cluster/],
  plugin: [at('plain', { plugin: { name: 'gone' } }), /the plugin gone, whose definition was not found/],
  foreign: [at('chart', { plugin: { name: 'foreign' } }), /does more than run kustomize/],
  claimed: [at('claimed'), /does more than run kustomize/],
  templated: [
    { source: { repoURL: CHARTS, chart: 'argocd-apps', helm: { valuesObject: { itemTemplates: [{}] } } } },
    /so the Applications in it were not found/,
  ],
  fenced: [plain({ project: 'not-here' }), /does not permit spec.destination/],
  braced: [plain({ project: 'braced' }), /has a pattern with \{/],
  inheriting: [plain({ project: 'heir' }), /inherits from one in globalProjects/],
  renaming: [
    at('base'),
    /in the place of another image/,
    updating({ 'image-list': 'app=example.com/app', 'app.kustomize.image-name': 'nginx' }),
  ],
  verified: [at('base'), /checks the signature of example.com\/app/],
  newest: [
    at('base'),
    /chooses the tag of example.com\/app by a date/,
    updating({ 'image-list': 'app=example.com/app', 'app.update-strategy': 'newest-build' }),
  ],
  piped: [at('base', { plugin: { name: 'piped' } }), /does more than run kustomize/],
  executing: [at('base', { plugin: { name: 'executing' } }), /does more than run kustomize/],
  generating: [at('generating'), /its chart makes 1 Application from its values/],
  unread: [
    {
      source: { repoURL: 'https://git.example.com/org/other', path: 'apps' },
      destination: { namespace: 'argocd' },
    },
    /so the Applications in it were not found/,
  ],
  'unread-folder': [
    { source: { repoURL: 'https://git.example.com/org/other', path: 'web' } },
    /path could not be read/,
  ],
  unrendered: [at('unrendered'), /so the Applications in it were not found/],
  selector: [at('base', { kustomize: { commonLabels: { a: 'b' } } }), /commonLabels has no equivalent/],
  login: [
    { source: { repoURL: 'https://me:hidden-url@git.example.com/a', path: '.' } },
    /repoURL holds credentials/,
  ],
  missing: [at('nowhere'), /path names no folder/],
  unknown: [at('plain', { future: true }), /spec.source.future is not known/],
  misshapen: [at('plain', { targetRevision: 1.2 }), /spec.source.targetRevision cannot be read/],
  revision: [
    chart({ parameters: [{ name: 'tag', value: '$ARGOCD_APP_REVISION' }] }),
    /uses \$ARGOCD_APP_REVISION/,
  ],
  url: [chart({ valueFiles: ['https://example.com/values.yaml'] }), /which is a URL/],
  twice: [{ sources: [at('twice').source, at('twice').source] }, /it declares ConfigMap shop\/twice twice/],
  repeated: [at('repeated'), /it declares ConfigMap shop\/same twice/],
  'labelled-twice': [labelling('taken', { a: '2' }), /another Application declares the Namespace taken/],
  'labelled-by-tenant': [{ ...labelling('shop', { a: '1' }), project: 'single' }, /is not known to permit/],
  'labelled-by-stranger': [
    { ...labelling('joint', { c: '3' }), project: 'team' },
    /does not permit spec.destination/,
  ],
  trespassing: [
    plain({ project: 'team', destination: { namespace: 'kube-system' } }),
    /does not permit spec.destination/,
  ],
  reaching: [{ ...at('wide'), project: 'single' }, /does not permit ClusterRole wide/],
  signed: [plain({ project: 'signed' }), /demands signatures/],
};

const folders = (glob) => [
  { git: { repoURL, revision: 'main', directories: [{ path: glob }, { path: 'apps/old', exclude: true }] } },
];
const RINGS = { clusters: { selector: { matchExpressions: [{ key: 'ring', operator: 'Exists' }] } } };
const inEach = (name, spec = plain({})) =>
  application(name, { ...spec, destination: { server: '{{server}}' } });
const inRings = (name, generators, template, ring) =>
  merge(applicationSet(name, generators, merge(template, { spec: { syncPolicy: null } })), {
    spec: {
      template: { metadata: { labels: { stage: ring } } },
      strategy: {
        type: 'RollingSync',
        rollingSync: {
          steps: ['canary', 'empty', 'main'].map((one) => ({
            matchExpressions: [{ key: 'stage', operator: 'In', values: [one] }],
            maxUpdate: 1,
          })),
        },
      },
    },
  });
const SETS = [
  applicationSet('mostly', folders('mostly/*'), application('m-{{path.basename}}', at('{{path}}'))),
  applicationSet('dashed', folders('apps/*'), application('d--{{path.basename}}', at('{{path}}'))),
  applicationSet(
    'labelling',
    folders('apps/*'),
    application('la-{{path.basename}}', labelling('{{path.basename}}', { a: '1' })),
  ),
  applicationSet('everywhere', [{ clusters: {} }], inEach('e-{{name}}')),
  applicationSet(
    'fleet',
    [{ matrix: { generators: [...folders('apps/*'), RINGS] } }],
    inEach('{{path.basename}}-{{name}}', at('{{path}}')),
  ),
  applicationSet(
    'fleet-mostly',
    [{ matrix: { generators: [...folders('mostly/*'), RINGS] } }],
    inEach('fm-{{path.basename}}-{{name}}', at('{{path}}')),
  ),
  applicationSet('addressed', [RINGS], inEach('ad-{{name}}', chart({ values: 'api: {{server}}' }))),
  applicationSet('annotated', [RINGS], inEach('an-{{name}}', at('{{metadata.annotations.path}}'))),
  applicationSet(
    'split',
    [
      {
        matrix: {
          generators: [
            {
              list: {
                elements: [
                  { env: 'a', server: HERE },
                  { env: 'b', server: EU },
                ],
              },
            },
            ...folders('apps/*'),
          ],
        },
      },
    ],
    inEach('s{{env}}-{{path.basename}}', at('{{path}}')),
  ),
  applicationSet('normal', folders('apps/*'), application('n-{{ normalize .path.path }}', plain({})), {
    goTemplate: true,
  }),
  inRings('rings', [RINGS], inEach('r-{{name}}'), '{{metadata.labels.ring}}'),
  inRings(
    'stages',
    [{ list: { elements: [{ ring: 'canary' }, { ring: 'main' }] } }],
    application('st-{{ring}}', plain({})),
    '{{ring}}',
  ),
  applicationSet('by-folder', folders('apps/*'), application('a-{{path.basename}}', at('{{ path }}')), {
    syncPolicy: { preserveResourcesOnDeletion: true },
  }),
  applicationSet(
    'by-file',
    [{ git: { repoURL, files: [{ path: 'envs/*/config.json' }] } }],
    application('f-{{ .path.basename }}', {
      ...chart({
        values: 'host: {{ .site.host }}\nrun: ${HOME}',
        parameters: [{ name: 'tag', value: '{{ .site.tag }}' }],
      }),
      destination: { namespace: '{{ index .path.segments 1 }}' },
    }),
    { goTemplate: true },
  ),
  applicationSet(
    'by-list',
    [{ list: { elements: ['x', 'y'].map((env) => ({ env, url: HERE, unused: 'hidden-list' })) } }],
    application('l-{{env}}', plain({ destination: { server: '{{url}}', namespace: '{{env}}' } })),
  ),
  applicationSet(
    'crossed',
    [
      {
        matrix: {
          generators: [{ list: { elements: [{ env: 'EU' }, { env: 'US' }] } }, ...folders('apps/*')],
        },
      },
    ],
    application('{{ .env | lower }}-{{ trimPrefix "apps/" .path.path }}', at('{{ .path.path }}')),
    { goTemplate: true },
  ),
  applicationSet(
    'limited',
    folders('apps/*'),
    application('t-{{path.basename}}', {
      ...at('{{path}}'),
      project: 'team',
      destination: { namespace: '{{path.basename}}' },
    }),
  ),
  applicationSet('previews', [{ pullRequest: { github: {} } }], application('p-{{number}}', plain({}))),
  ...Object.entries(PULL_REQUESTS).map(([name, [pullRequest]]) =>
    applicationSet(
      name,
      [{ pullRequest }],
      application(
        `${name}-{{branch_slug}}-{{head_short_sha}}`,
        at('plain', { targetRevision: '{{head_sha}}' }),
      ),
    ),
  ),
  applicationSet('branching', folders('apps/*'), application('{{ if .path }}a{{ end }}', plain({})), {
    goTemplate: true,
  }),
];

const kustomization = (fields) => toYaml({ resources: ['all.yaml'], ...fields });
/** Most cases deploy the same few objects. Of those, Applications may share only hooks. */
const HOOK = { annotations: { 'argocd.argoproj.io/hook': 'Sync' } };
const sharedMap = (name) => configMap({ name, ...HOOK });
const workloads = toYaml(deployment({ name: 'web', ...HOOK }), service({ name: 'web', ...HOOK }));
const withChart = (entry, fields = {}) =>
  toYaml({ helmCharts: [{ name: 'shop', repo: CHARTS, ...entry }], ...fields });
const controller = deployment({ name: 'argocd-server', labels: { 'app.kubernetes.io/part-of': 'argocd' } });
const cases = Object.entries({ ...CONVERTED, ...NOT_CONVERTED }).map(([name, row]) =>
  application({ name, annotations: row.at(-1).annotations }, row[0]),
);
const FILES = {
  '.git/HEAD': '',
  'start/root.yaml': toYaml(application('root', at('cluster'))),
  'cluster/kustomization.yaml': kustomization({
    patches: [
      {
        target: { name: 'children' },
        patch: toYaml([{ op: 'replace', path: '/spec/source/path', value: 'children' }]),
      },
    ],
  }),
  'cluster/all.yaml': toYaml(
    application('root', at('cluster')),
    application({ name: 'children', annotations: { 'argocd.argoproj.io/sync-wave': '-1' } }, at('elsewhere')),
    application('listing', {
      source: {
        repoURL: CHARTS,
        chart: 'argocd-apps',
        helm: { valuesObject: { applications: { listed: application('', plain({})).spec } } },
      },
      destination: { namespace: 'argocd' },
    }),
    application('tenant', plain({ project: 'single' })),
    application('help', plain({ project: 'desk', destination: { namespace: 'desk' } })),
    application({ name: 'guest', namespace: 'guests' }, plain({ project: 'timed' })),
    ...cases,
    ...SETS,
  ),
  ...under('children', chartFiles('children', { app: application('grandchild', plain({})) })),
  ...under(
    'generating',
    chartFiles(
      'apps',
      { app: application('{{ .Values.name }}', plain({})) },
      { values: { name: 'generated' } },
    ),
  ),
  'unrendered/kustomization.yaml': toYaml({ resources: ['https://example.com/more.yaml', '../unseen'] }),
  'unseen/app.yaml': toYaml(application('unseen', plain({}))),
  'by-hand/argocd-values.yaml': toYaml({ configs: { cmp: { plugins: PLUGINS } } }),
  'start/values.yaml': toYaml({ extraObjects: [application('{{`extra`}}', plain({}))] }),
  'by-hand/key.yaml': toYaml(
    secret(
      { name: 'org', labels: { 'argocd.argoproj.io/secret-type': 'repo-creds' } },
      { url: 'git@private.example.com:org', sshPrivateKey: 'hidden-key' },
    ),
  ),
  'by-hand/settings.yaml': toYaml(
    argoSecret('eu', 'cluster', { name: 'eu', server: EU, config: 'hidden-key' }, { ring: 'canary' }),
    argoSecret('us', 'cluster', { name: 'us', server: 'https://us.example.com' }, { ring: 'main' }),
    argoSecret('acr', 'repository', { url: 'registry.azurecr.io/charts', useAzureWorkloadIdentity: 'true' }),
    configMap('argocd-cm', {
      globalProjects: toYaml([{ projectName: 'all', labelSelector: { matchLabels: { inherits: 'all' } } }]),
    }),
  ),
  'by-hand/images.yaml': toYaml(
    imageUpdater('apps', {
      commonUpdateSettings: { updateStrategy: 'digest' },
      applicationRefs: [
        {
          namePattern: 'by-updater*',
          images: [
            { imageName: 'example.com/other:1.x', commonUpdateSettings: { updateStrategy: 'semver' } },
          ],
        },
        ...['by-updater', 'automatic'].map((namePattern) => ({
          namePattern,
          images: [{ imageName: 'example.com/app:main' }],
        })),
        {
          namePattern: 'verified',
          images: [{ imageName: 'example.com/app:main', imagesVerification: { enabled: true } }],
        },
      ],
    }),
  ),
  'namespace/all.yaml': toYaml(manifest('Namespace', 'taken')),
  'bootstrap/kustomization.yaml': toYaml({ resources: ['https://example.com/more.yaml', '../base'] }),
  'bootstrap/root.yaml': toYaml(application('root', at('cluster'))),
  'repeated/a.yaml': toYaml(configMap('same')),
  'repeated/b.yaml': toYaml(configMap({ name: 'same', namespace: 'shop' })),
  'installer/prod/kustomization.yaml': toYaml({ resources: ['../base'] }),
  'installer/base/kustomization.yaml': toYaml({
    resources: ['https://example.com/argoproj/argo-cd/install.yaml'],
  }),
  'claimed/main.cue': '',
  ...filesOf([configMap('contested')], 'contested'),
  ...filesOf([configMap('twice')], 'twice'),
  'inflated/local/kustomization.yaml': withChart({}, { namespace: 'other' }),
  ...under(
    'inflated/local/charts/shop',
    chartFiles('shop', { open: configMap('open'), named: configMap({ name: 'named', namespace: 'other' }) }),
  ),
  'inflated/open/kustomization.yaml': withChart({}),
  'inflated/own/kustomization.yaml': withChart({ namespace: 'other' }),
  'inflated/equal/kustomization.yaml': toYaml({ resources: ['../open'], namespace: 'shop' }),
  'inflated/other/kustomization.yaml': toYaml({ resources: ['../equal'], namespace: 'other' }),
  ...filesOf([sharedMap('usual')], 'mostly/usual'),
  ...filesOf([sharedMap('odd'), configMap('argocd-odd-cm')], 'mostly/odd'),
  ...filesOf([configMap('argocd-only-cm')], 'mostly/argo'),
  'by-hand/projects.yaml': toYaml(
    appProject('not-here', { destinations: ['*', `!${HERE}`].map((server) => ({ server, namespace: '*' })) }),
    appProject('braced', {
      destinations: ['*', '!{shop,bank}'].map((namespace) => ({ server: '*', namespace })),
    }),
    appProject({ name: 'heir', labels: { inherits: 'all' } }, {}),
    appProject('abroad', { destinations: [{ name: 'eu', namespace: 'shop' }] }),
    appProject('desk', {
      sourceRepos: ['https://*.example.com/org/*'],
      destinations: [{ server: HERE, namespace: 'desk' }],
      roles: [
        {
          name: 'read',
          groups: ['support'],
          policies: ['p, proj:desk:read, applications, get, desk/*, allow'],
        },
        { name: 'all', groups: ['leads'], policies: ['p, proj:desk:all, applications, *, desk/*, allow'] },
        {
          name: 'one',
          groups: ['guests'],
          policies: ['p, proj:desk:one, applications, sync, desk/web, allow'],
        },
      ],
    }),
    appProject('team', {
      destinations: ['shop', 'one', 'two'].map((namespace) => ({ server: HERE, namespace })),
      clusterResourceWhitelist: EVERY_KIND,
    }),
    appProject('single', { destinations: [{ server: HERE, namespace: 'shop' }] }),
    appProject('signed', { signatureKeys: [{ keyID: 'A' }], clusterResourceWhitelist: EVERY_KIND }),
    appProject('timed', {
      clusterResourceWhitelist: EVERY_KIND,
      sourceNamespaces: ['guests'],
      syncWindows: [
        {
          kind: 'deny',
          schedule: '0 22 * * *',
          duration: '8h',
          timeZone: 'Europe/Berlin',
          applications: ['night-*'],
          manualSync: true,
        },
        {
          kind: 'allow',
          schedule: '0 9 * * *',
          duration: '1h',
          applications: ['*'],
          namespaces: ['other'],
          andOperator: true,
        },
      ],
    }),
  ),
  'plain/all.yaml': workloads,
  ...filesOf([sharedMap('below')], 'plain/below'),
  ...filesOf([sharedMap('old')], 'plain/below/old/deep'),
  'plain/below/skipped.yaml': '# +argocd:skip-file-rendering\nkind: [',
  ...under(
    'chart',
    chartFiles(
      'shop',
      {
        map: 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: values, annotations: {argocd.argoproj.io/hook: Sync}}\ndata: {all: {{ toJson .Values | quote }}, typed: {{ printf "%#v" .Values | quote }} }',
      },
      { values: { a: { d: 1 } } },
    ),
  ),
  'env/files.yaml': 'a: {b: 1}',
  ...under('base', { 'kustomization.yaml': kustomization({}), 'all.yaml': workloads }),
  ...under('updated', {
    'kustomization.yaml': kustomization({}),
    'all.yaml': workloads,
    '.argocd-source-updated.yaml': 'kustomize: {images: ["example.com/app:9"]}',
  }),
  'mixed/all.yaml': toYaml(
    configMap('kept'),
    configMap('argocd-rbac-cm'),
    controller,
    appProject('inner', {}),
    imageUpdater('inner', { applicationRefs: [] }),
    secret({ name: 'repo', labels: { 'argocd.argoproj.io/secret-type': 'repository' } }),
  ),
  'jsonnet/main.jsonnet': "function(size) (import 'map.libsonnet')(std.extVar('app') + '-' + (size + 1))",
  'jsonnet/deep/unread.jsonnet': 'error "not read"',
  ...filesOf([configMap('beside')], 'jsonnet'),
  'lib/map.libsonnet': "function(name) { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: name } }",
  'wide/role.yaml': toYaml(manifest('ClusterRole', { name: 'wide', ...HOOK })),
  ...filesOf([sharedMap('one')], 'apps/one'),
  ...under('apps/two', { 'kustomization.yaml': kustomization({}), 'all.yaml': workloads }),
  ...filesOf([configMap('old')], 'apps/old'),
  'envs/dev/config.json': '{"site": {"host": "dev.example.com", "tag": 20250314}}',
};

let cwd, result, units;
const migrate = (...args) => callGittrack(['migrate', 'argocd', '--repository', repoURL, ...args], { cwd });
const fileOf = (name) => path.join(cwd, 'gittrack/tracks', `${name}.yaml`);
const trackOf = (name) => load(readFileSync(fileOf(name), 'utf8'));
async function rendered(name) {
  const { stdout, stderr, code } = await callGittrack(['render', fileOf(name), '--path', '.', '--offline'], {
    cwd,
  });
  expect(code, stderr).toBe(0);
  return loadAll(stdout);
}

beforeAll(async () => {
  cwd = folderWith(FILES);
  result = await migrate('--path', 'start', '-o', 'json');
  expect(result.code, result.stderr).toBe(1);
  units = Object.fromEntries(JSON.parse(result.stdout).units.map((unit) => [unit.name, unit]));
});

describe.concurrent('migrate argocd --path', () => {
  test.for(Object.entries(CONVERTED))('converts %s', ([name, [, spec, note]]) => {
    expect(units[name]).toMatchObject({
      converted: true,
      notes: note ? expect.arrayContaining([expect.stringMatching(note)]) : [],
    });
    expect(trackOf(name)).toMatchObject({ kind: 'ClusterGitTrack', metadata: { name }, spec });
  });

  test.for(Object.entries(NOT_CONVERTED))('reports %s', ([name, [, note]]) => {
    expect(units[name]).toMatchObject({
      converted: false,
      notes: expect.arrayContaining([expect.stringMatching(note)]),
    });
    expect(existsSync(fileOf(name))).toBe(false);
  });

  test("follows an app of apps through a kustomization's patches and a chart, and keeps its waves", () => {
    expect([units.root.converted, existsSync(fileOf('root')), existsSync(fileOf('children'))]).toEqual([
      true,
      false,
      false,
    ]);
    expect(trackOf('grandchild').metadata.annotations).toEqual({ 'faros.pusher.com/wave': '-1' });
  });

  test("converts the Applications that stand in a chart's values, but not those that a chart makes of them", () => {
    expect([units.listing.converted, trackOf('listed').spec.subPath, trackOf('extra').spec.subPath]).toEqual([
      true,
      'plain',
      'plain',
    ]);
    expect(units.generated).toMatchObject({
      converted: false,
      notes: [expect.stringMatching(/would not follow their next change/)],
    });
  });

  test('prints a note that many units share once', async () => {
    const apps = ['a', 'b', 'c'].map((name) =>
      application(
        name,
        plain({ destination: { namespace: name }, syncPolicy: { syncOptions: ['Replace=true'] } }),
      ),
    );
    const { stdout } = await callGittrack(
      ['migrate', 'argocd', '--repository', repoURL, '--dry-run', '--path', 'start'],
      {
        cwd: folderWith({ '.git/HEAD': '', 'start/all.yaml': toYaml(...apps), 'plain/all.yaml': workloads }),
      },
    );
    expect(stdout).toMatch(
      /^(converted +Application argocd\/\w \[1\]\n){3}\n\[1\] the sync option Replace=true/,
    );
  });

  test('gives each source a track, and a project of one namespace a GitTrack', () => {
    expect(trackOf('sources-2').spec.subPath).toBe('plain');
    expect(trackOf('shop.tenant')).toMatchObject({ kind: 'GitTrack', metadata: { namespace: 'shop' } });
    expect(Object.keys(trackOf('automatic').spec).filter((key) => /approval|prune|drift/.test(key))).toEqual(
      [],
    );
  });

  test('declares a namespace with the labels of its converted Applications, and never prunes it', () => {
    expect(trackOf('rights/namespace.joint').metadata).toEqual({
      name: 'joint',
      labels: { a: '1', b: '2' },
      annotations: { 'faros.pusher.com/prune': 'disabled' },
    });
    expect(existsSync(fileOf('rights/namespace.taken'))).toBe(false);
    expect(units.labelling).toMatchObject({
      converted: false,
      notes: expect.arrayContaining([
        expect.stringMatching(/no generator, because .*managedNamespaceMetadata/),
      ]),
    });
  });

  test('follows no image in plain files, which Image Updater cannot change', () => {
    expect(trackOf('automatic').spec.images).toBeUndefined();
  });

  test('keeps the folders whose names a generator shortens in that generator', () => {
    expect(trackOf('dashed-set').spec.exclude).toEqual(['apps/old']);
  });

  test('writes no credential', () => {
    const folder = path.join(cwd, 'gittrack');
    const texts = readdirSync(folder, { recursive: true })
      .filter((name) => name.endsWith('.yaml'))
      .map((name) => readFileSync(path.join(folder, name), 'utf8'));
    expectNoneOf([...texts, result.stdout, result.stderr].join(), 'hidden-url', 'hidden-key', 'hidden-list');
  });

  test("leaves Argo CD's own objects out", async () => {
    expect((await rendered('mixed')).map(({ metadata }) => metadata.name)).toEqual(['kept']);
  });

  test('gives a chart the values that helm --set does', async () => {
    const flags = PARAMETERS.map(
      ({ name, value, forceString }) => `--set${forceString ? '-string' : ''}=${name}=${value}`,
    );
    const input = CONVERTED.helm[0].source.helm.values;
    const expected = load(
      await tool('helm', ['template', path.join(cwd, 'chart'), '--values=-', ...flags], { input }),
    );
    expect((await rendered('helm'))[0].data).toEqual(expected.data);
  });

  test('renders what kustomize does with those options in the kustomization', async () => {
    const edited = kustomization({
      images: [{ name: 'example.com/app', newName: 'mirror.example.com:5000/app', newTag: '2' }],
      replicas: [{ name: 'web', count: 3 }],
      commonAnnotations: KUSTOMIZE.commonAnnotations,
      labels: [{ pairs: KUSTOMIZE.commonLabels, includeTemplates: true }],
      namespace: 'other',
      namePrefix: 'a-',
      nameSuffix: '-z',
    });
    const expected = loadAll(
      await tool('kustomize', ['build', folderWith({ 'kustomization.yaml': edited, 'all.yaml': workloads })]),
    );
    const byKind = (objects) => Object.fromEntries(objects.map((object) => [object.kind, object]));
    expect(byKind(await rendered('kustomize'))).toEqual(byKind(expected));
  });

  test.for([
    [
      'by-folder',
      { directories: ['apps/*'] },
      [{ metadata: { name: 'a-one' } }, { spec: { subPath: 'apps/two' } }],
    ],
    [
      'by-file',
      { files: ['envs/*/config.json'] },
      [
        {
          metadata: { name: 'f-dev' },
          spec: {
            defaultNamespace: 'dev',
            helm: {
              values: { host: 'dev.example.com', run: '${HOME}' },
              parameters: [{ name: 'tag', value: '20250314' }],
            },
          },
        },
      ],
    ],
    [
      'limited',
      { directories: ['apps/*'] },
      ['one', 'two'].map((name) => ({
        spec: { defaultNamespace: name, serviceAccountName: 'argocd-project-team' },
      })),
    ],
    ['mostly', { directories: ['mostly/*'] }, [{ metadata: { name: 'm-usual' } }]],
    [
      'crossed',
      { directories: ['apps/*'], list: [{ env: 'EU' }, { env: 'US' }] },
      ['eu-one', 'us-one', 'eu-two', 'us-two'].map((name) => ({ metadata: { name } })),
    ],
    ['split', { directories: ['apps/*'] }, ['sa-one', 'sa-two'].map((name) => ({ metadata: { name } }))],
    [
      'by-list',
      { list: [{ env: 'x' }, { env: 'y' }] },
      ['x', 'y'].map((env) => ({ metadata: { name: `l-${env}` }, spec: { include: FLAT } })),
    ],
  ])('makes a generator of the ApplicationSet %s', async ([name, generate, tracks]) => {
    expect(units[name].converted).toBe(true);
    expect(trackOf(`${name}-set`).spec).toMatchObject({
      generate,
      ...(name === 'by-folder' && { prune: 'Never' }),
    });
    expect(await rendered(`${name}-set`)).toMatchObject(tracks);
  });

  test('renders Jsonnet beside YAML, as Argo CD does', async () => {
    expect((await rendered('jsonnet')).map(({ metadata }) => metadata.name).sort()).toEqual([
      'beside',
      'jsonnet-2',
    ]);
  });

  test.for(Object.entries(PULL_REQUESTS))('converts the pull requests of %s', ([name, [, pullRequests]]) => {
    expect(units[name]).toMatchObject({
      converted: true,
      notes: expect.arrayContaining([expect.stringMatching(/fork/)]),
    });
    expect(trackOf(`${name}-set`).spec).toMatchObject({
      reference: 'HEAD',
      generate: {
        pullRequests,
        template: { metadata: { name: `${name}-\${branchSlug}-\${sha:0:8}` }, spec: { reference: '${sha}' } },
      },
    });
  });

  test('gives a fixed track only to the folders that the template does not fit', () => {
    expect(trackOf('mostly-set').spec.exclude).toEqual(['apps/old', 'mostly/argo', 'mostly/odd']);
    expect(['m-odd', 'm-argo', 'm-usual'].map((name) => existsSync(fileOf(name)))).toEqual([
      true,
      false,
      false,
    ]);
  });

  const inRing = (ring) => ({
    selector: {
      matchExpressions: [
        { key: 'ring', operator: 'Exists' },
        { key: 'ring', values: [ring] },
      ],
    },
  });
  const after = (step) => ({ selector: { matchLabels: { 'argocd-step': step } }, maxConcurrent: 1 });
  const generating = (sources, spec, metadata = {}) => ({
    spec: { generate: { ...sources, template: { metadata, spec } } },
  });
  test.for(
    Object.entries({
      'e-in-cluster': { spec: expect.not.objectContaining({ cluster: expect.anything() }) },
      'everywhere-set': generating({ clusters: {} }, { cluster: { secretName: '${cluster}' } }),
      'fleet-set': generating(
        { directories: ['apps/*'], ...RINGS },
        { cluster: { secretName: '${clusters_cluster}' } },
      ),
      'split-set-2': generating({ directories: ['apps/*'] }, { cluster: { secretName: 'eu' } }),
      'rings-set': generating(
        { clusters: inRing('canary') },
        expect.not.objectContaining({ approval: 'Manual' }),
        { labels: { 'argocd-step': 'rings-1' } },
      ),
      'rings-set-3': generating({ clusters: inRing('main') }, { follow: after('rings-1') }),
      'st-main': { spec: { follow: after('stages-1') } },
    }),
  )('follows the clusters and the steps with %s', ([name, track]) => {
    expect(trackOf(name)).toMatchObject(track);
  });

  test.for(
    Object.entries({
      previews: /pullRequest generator/,
      branching: /its template has if/,
      normal: /the function normalize. Fixed tracks would not follow/,
      'fleet-mostly': /no template gives the track fm-argo-eu/,
      addressed: /server outside the destination/,
      annotated: /metadata.annotations.path, and gittrack has only its name and labels/,
    }),
  )('does not convert the ApplicationSet %s, which no generator can follow', ([name, note]) => {
    expect(units[name]).toMatchObject({
      converted: false,
      notes: expect.arrayContaining([expect.stringMatching(note)]),
    });
  });

  test("gives a project's account and groups no more than the project did", () => {
    const groupsOf = (role) =>
      trackOf(`rights/rolebinding.desk.argocd-project-desk-gittrack-${role}`).subjects.map(
        ({ name }) => name,
      );
    expect(['viewer', 'approver'].map(groupsOf)).toEqual([['oidc:support', 'oidc:leads'], ['oidc:leads']]);
    const resources = trackOf('rights/clusterrole.argocd-project-desk').rules.flatMap(
      (rule) => rule.resources,
    );
    expect(resources.filter((one) => /^(\*|namespaces|deployments)$/.test(one))).toEqual(['deployments']);
    const [{ expression }] = trackOf('rights/validatingadmissionpolicy.argocd-project-desk').spec.validations;
    const pattern = new RegExp(JSON.parse(/matches\((".*?")\)/.exec(expression)[1]).replace('(?i)', ''));
    expect([repoURL, 'https://other.test/.example.com/org/a'].map((url) => pattern.test(url))).toEqual([
      true,
      false,
    ]);
    const binding = 'rolebinding.shop.argocd-project-abroad';
    expect(
      [`rights/${binding}`, `../rights-in/eu/${binding}`].map((name) => existsSync(fileOf(name))),
    ).toEqual([false, true]);
  });

  test("finds the project of an Application outside Argo CD's namespace", () => {
    expect(units.guest).toEqual({
      kind: 'Application',
      namespace: 'guests',
      name: 'guest',
      converted: true,
      notes: [],
    });
    expect(trackOf('guests-guest').kind).toBe('ClusterGitTrack');
  });

  test('keeps the tracks out of the new folder, also once it exists', async () => {
    const everything = { directory: { recurse: true } };
    const generators = [{ git: { repoURL, directories: [{ path: '*' }] } }];
    const other = folderWith({
      '.git/HEAD': '',
      '.start/all.yaml': toYaml(
        application('whole', at('.', { directory: { recurse: true, exclude: '.start/*' } })),
        applicationSet('each', generators, application('each-{{path}}', at('{{path}}', everything))),
      ),
      'web/all.yaml': workloads,
    });
    const run = () =>
      callGittrack(['migrate', 'argocd', '--repository', repoURL, '--path', '.start'], { cwd: other });
    await run();
    expect(await run()).toMatchObject({ code: 0, stderr: expect.not.stringContaining('differs') });
    const specOf = (name) => load(readFileSync(path.join(other, 'gittrack/tracks', name), 'utf8')).spec;
    expect(['whole.yaml', 'each-set.yaml'].map((name) => specOf(name).exclude)).toEqual([
      ['.start/*', 'gittrack'],
      ['gittrack'],
    ]);
  });

  test('stops at Applications that are nested too deep, and reports two versions of one and a broken file', async () => {
    const nested = Array.from({ length: 23 }, (_, level) => [
      `${level}/app.yaml`,
      toYaml(application(`level-${level}`, at(`${level + 1}`))),
    ]);
    const twins = ['a', 'b'].map((name) => [
      `twins/${name}.yaml`,
      toYaml(merge(application('twin', at('loop')), { spec: { project: name } })),
    ]);
    const run = (files, start) =>
      callGittrack(['migrate', 'argocd', '--repository', repoURL, '--dry-run', '--path', start], {
        cwd: folderWith({ '.git/HEAD': '', ...files }),
      });
    expect((await run(Object.fromEntries(nested), '0')).stderr).toMatch(/nested 20 deep/);
    const broken = { 'twins/c.yaml': 'kind: Application\n\tspec: {}' };
    expect((await run({ ...Object.fromEntries(twins), ...broken }, 'twins')).stdout).toMatch(
      /twins\/b.yaml declares it otherwise.*not converted +Application argocd\/twins\/c.yaml.*0 of 2/s,
    );
  });
});
