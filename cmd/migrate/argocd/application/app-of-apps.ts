// Tells which Applications a source declares, and whether fixed tracks can stand for them.
import { identityOf } from '../../../../controllers/engine/index.ts';
import { type JsonObject, listAt, stringAt } from '../../../../internal/json.ts';
import { readMeta } from '../../../../internal/kube/meta.ts';
import type { Rendering } from '../../../../internal/render/types.ts';
import { type Content, isOfArgo } from './contents.ts';
import { objectsInValuesOf, valuesOf } from './in-values.ts';
import type { Job } from '../job.ts';
import { ARGO_GROUP, isApplicationOrSet } from '../schemas.ts';
import type { ConvertedSource } from '../source/source.ts';
import { mayDeclareUnits } from './unrendered-files.ts';

const READS_VALUES = /\{\{.*(\.Values|\.Files|\b(include|template|tpl) )/;

const isAmong = (objects: JsonObject[], { identity: { kind, name } }: Content) =>
  objects.some((object) => object.kind === kind && readMeta(object).name === name);

/** @param contents One for each of the rendering's manifests. */
export async function declaredInRendering(
  source: ConvertedSource,
  contents: Content[],
  { manifests, charts }: Rendering,
): Promise<Content[]> {
  if (!charts || !contents.some(({ identity }) => isApplicationOrSet(identity)))
    return contents.filter(isOfArgo);
  const whole = await objectsInValuesOf(source);
  const declared: Content[] = [];
  for (const [index, content] of contents.entries()) {
    const file = manifests[index]?.file ?? '';
    const mayBe =
      isApplicationOrSet(content.identity) && /(^|\/)templates\//.test(file) && !isAmong(whole, content);
    const template = mayBe ? await source.files?.read(file).catch(() => undefined) : '';
    declared.push({ ...content, isGenerated: template === undefined || READS_VALUES.test(template) });
  }
  return declared.filter(isOfArgo);
}

/**
 * For a source that was not rendered. `mayBeMore` tells that Applications may have been missed.
 * @param known What the Application's status lists.
 */
export async function declaredWithoutRendering(
  { app, argo, live }: Job,
  converted: ConvertedSource,
  known: Content[],
): Promise<{ declared: Content[]; mayBeMore: boolean }> {
  const { source, spec, files } = converted;
  const { namespace: destination } = app.spec.destination;
  const whole = await objectsInValuesOf(converted);
  const inValues = whole.map((object) => {
    const { namespace = destination, name } = readMeta(object);
    return {
      identity: identityOf(`${ARGO_GROUP}/v1alpha1`, stringAt(object, 'kind') ?? '', namespace, name),
      object,
    };
  });
  const others = known
    .filter((content) => isApplicationOrSet(content.identity) && !isAmong(whole, content))
    .map((content) => ({ ...content, isGenerated: spec.helm !== undefined }));
  const declared = [...inValues, ...others];
  if (live) return { declared, mayBeMore: false };
  const isListUnread = whole.length === 0 || (!files && spec.helm?.valuesFiles !== undefined);
  if (
    listAt(await valuesOf(converted), 'itemTemplates').length > 0 ||
    (source.chart === 'argocd-apps' && isListUnread)
  )
    return { declared, mayBeMore: true };
  if (files && !source.chart) return { declared, mayBeMore: await mayDeclareUnits(files, spec) };
  return { declared, mayBeMore: destination === argo.namespace && !source.chart?.startsWith('argo') };
}
