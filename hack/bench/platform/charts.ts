// Charts written as public ones are, and a chart repository on loopback that serves them.
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { dump } from 'js-yaml';
import { reservePort } from '../../processes/ports.ts';
import { upTo } from '../rig.ts';
import type { Tools } from './tools.ts';

export const CHARTS = ['web', 'worker', 'proxy', 'database', 'dashboard'];
/** These look up their password, or else generate one. */
const GENERATING = ['database', 'dashboard'];
/** Most templates of a public chart are for features that are off. */
const UNUSED_FEATURES = 30;

const HELPERS = `{{- define "labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}
{{- define "metadata" -}}
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "labels" . | nindent 4 }}
{{- end }}
{{- define "render" }}{{ tpl (toYaml .values) .context }}{{ end }}
`;

const objectOf = (apiVersion: string, kind: string, rest = '') =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\n{{ include "metadata" . }}\n${rest}\n`;

const PASSWORD = `
  {{- $live := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
  password: {{ dig "data" "password" (randAlphaNum 32 | b64enc) $live }}`;

const DEPLOYMENT = `spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/config.yaml") . | sha256sum }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      containers:
        - name: main
          image: {{ .Values.image }}
          resources: {{- include "render" (dict "values" .Values.resources "context" $) | nindent 12 }}
          envFrom: [{ secretRef: { name: {{ .Release.Name }} } }]`;

export function chartFiles(name: string): Record<string, string> {
  const features = upTo(UNUSED_FEATURES).map((index) => `feature${index}`);
  const templates = {
    account: objectOf('v1', 'ServiceAccount'),
    config:
      'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}-0}\ndata: {{ toJson .Values.config }}\n',
    secret: objectOf(
      'v1',
      'Secret',
      `data:\n  token: {{ b64enc .Values.token }}${GENERATING.includes(name) ? PASSWORD : ''}`,
    ),
    service: objectOf(
      'v1',
      'Service',
      'spec:\n  ports: [{ port: 80 }]\n  selector: {{- include "labels" . | nindent 4 }}',
    ),
    deployment: objectOf('apps/v1', 'Deployment', DEPLOYMENT),
    budget: objectOf(
      '{{ ternary "policy/v1" "policy/v1beta1" (.Capabilities.APIVersions.Has "policy/v1") }}',
      'PodDisruptionBudget',
      'spec:\n  maxUnavailable: 1\n  selector:\n    matchLabels: {{- include "labels" . | nindent 6 }}',
    ),
    ...Object.fromEntries(
      features.map((feature) => [
        feature,
        `{{- if .Values.${feature}.enabled }}\n${objectOf('apps/v1', 'Deployment', DEPLOYMENT)}{{- end }}\n`,
      ]),
    ),
  };
  const resources = { requests: { cpu: '100m', memory: '128Mi' } };
  const off = Object.fromEntries(features.map((feature) => [feature, { enabled: false, resources }]));
  const values = { replicas: 1, image: `example.com/${name}:1`, config: {}, token: '', resources, ...off };
  return {
    'Chart.yaml': dump({ apiVersion: 'v2', name, version: '1.0.0' }),
    'values.yaml': dump(values, { noRefs: true }),
    'templates/_helpers.tpl': HELPERS,
    ...Object.fromEntries(Object.entries(templates).map(([file, text]) => [`templates/${file}.yaml`, text])),
  };
}

export interface ChartServer {
  url: string;
  /** The status of each reply so far. */
  replies: number[];
  stop(): void;
}

export async function serveCharts(tools: Tools, folder: string): Promise<ChartServer> {
  const served = path.join(folder, 'served');
  for (const name of CHARTS) {
    mkdirSync(path.join(folder, name, 'templates'), { recursive: true });
    for (const [file, text] of Object.entries(chartFiles(name)))
      writeFileSync(path.join(folder, name, file), text);
  }
  await tools.run('helm', ['package', ...CHARTS, `--destination=${served}`], folder);
  await tools.run('helm', ['repo', 'index', served]);

  const files = new Map(
    readdirSync(served).map((name) => [`/${name}`, readFileSync(path.join(served, name))]),
  );
  const replies: number[] = [];
  const server = createServer(({ url = '', headers }, response) => {
    const bytes = files.get(url);
    const etag = `"${hash('sha1', bytes ?? '')}"`;
    const status = !bytes ? 404 : headers['if-none-match'] === etag ? 304 : 200;
    replies.push(status);
    response.writeHead(status, { etag }).end(bytes);
  });
  const port = await reservePort();
  await once(server.listen(port.number, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${port.number}`,
    replies,
    stop() {
      server.close().closeAllConnections();
      port.release();
    },
  };
}
