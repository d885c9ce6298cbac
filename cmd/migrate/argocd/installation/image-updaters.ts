// Tells which images Argo CD Image Updater follows for an Application: by its own objects, or by annotations.
import { at, type Json, type JsonObject, leaves, listAt, stringAt } from '../../../../internal/json.ts';
import { selects } from '../../../../internal/kube/selector.ts';
import { matchesWildcards } from '../../../../internal/text.ts';
import type { Job } from '../job.ts';
import { type Application, IMAGE_UPDATER } from '../schemas.ts';

export interface FollowedImage {
  /** `name:constraint` */
  image: string;
  strategy: string | undefined;
  allowTags: string | undefined;
  ignoresTags: boolean;
  hasPullSecret: boolean;
  isVerified?: boolean;
  /** The image that it takes the place of. */
  replaces: string | undefined;
}

function inAnnotations({ annotations }: Application): FollowedImage[] {
  const read = (key: string) => annotations[`${IMAGE_UPDATER.group}/${key}`]?.trim();
  const entries = (read('image-list') ?? '').split(',').map((one) => one.trim());
  return entries.filter(Boolean).map((entry) => {
    const [, alias = '', image = ''] = /^(?:([^=:]*)=)?(.*)$/s.exec(entry) ?? [];
    const option = (key: string) => read(`${alias}.${key}`) ?? read(key);
    return {
      image,
      strategy: option('update-strategy'),
      allowTags: option('allow-tags'),
      ignoresTags: Boolean(option('ignore-tags')),
      hasPullSecret: Boolean(option('pull-secret')),
      replaces: read(`${alias}.kustomize.image-name`),
    };
  });
}

function inRule(app: Application, { spec }: JsonObject, rule: Json): FollowedImage[] {
  const isVerified = (...levels: Json[]) =>
    [spec, rule, ...levels].some((one) => at(one, 'imagesVerification'));
  if (at(rule, 'useAnnotations'))
    return inAnnotations(app).map((one) => ({ ...one, isVerified: isVerified() }));
  return listAt(rule, 'images').map((image) => {
    const option = (key: string) =>
      [image, rule, spec].map((one) => at(one, 'commonUpdateSettings', key)).find((one) => one !== undefined);
    return {
      image: stringAt(image, 'imageName') ?? '',
      strategy: stringAt(option('updateStrategy')),
      allowTags: stringAt(option('allowTags')),
      ignoresTags: leaves(option('ignoreTags')).length > 0,
      hasPullSecret: Boolean(option('pullSecret')),
      isVerified: isVerified(image),
      replaces: stringAt(image, 'manifestTargets', 'kustomize', 'name'),
    };
  });
}

const patternOf = (rule: Json) => stringAt(rule, 'namePattern') ?? '';

/** Of several rules, Image Updater takes a plain name, then the one with most labels, then the longest pattern. */
function rankOf(rule: Json): number {
  const [pattern, selector] = [patternOf(rule), at(rule, 'labelSelectors')];
  const labels = leaves(at(selector, 'matchLabels')).length + listAt(selector, 'matchExpressions').length;
  return (
    (/[*?[]/.test(pattern) ? 0 : 1e6) +
    (selector ? 1e4 + 100 * labels : 0) +
    pattern.replace(/[*?]/g, '').length
  );
}

export function followedImagesOf({ app, settings, notes }: Job): FollowedImage[] {
  const byUpdater = settings.imageUpdatersFor(app.namespace).flatMap((updater) => {
    const rules = listAt(updater, 'spec', 'applicationRefs').filter(
      (rule) =>
        matchesWildcards(patternOf(rule).replace(/\[[^\]]*\]/g, '?'), app.name) &&
        selects(at(rule, 'labelSelectors'), app.labels ?? {}),
    );
    if (rules.some((rule) => patternOf(rule).includes('[')))
      notes.fault(
        `the ImageUpdater ${stringAt(updater, 'metadata', 'name') ?? ''} has a namePattern with [, which is not read: write an entry for each name`,
      );
    const [rule] = rules.sort((a, b) => rankOf(b) - rankOf(a));
    return rule ? [inRule(app, updater, rule)] : [];
  });
  return byUpdater.length > 0 ? byUpdater.flat() : inAnnotations(app);
}
