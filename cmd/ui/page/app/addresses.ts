// The address of each view. Filters and an open plan are in its query, so a link or Back restores them.
import { useLocation, useRoute } from 'preact-iso';
import type { ChildRef, TrackRef } from '../../protocol/requests.ts';

/** No namespace can have this name. */
const CLUSTER_SCOPE = '_';

const pathOf = (...segments: (string | undefined)[]) =>
  segments.flatMap((segment) => (segment ? `/${encodeURIComponent(segment)}` : [])).join('');

export const trackAddress = ({ context, namespace = CLUSTER_SCOPE, name }: TrackRef, tab?: string) =>
  pathOf('tracks', context, namespace, name, tab);

export const resourceAddress = (
  track: TrackRef,
  { namespace = CLUSTER_SCOPE, name }: ChildRef,
  tab?: string,
) => trackAddress(track, 'resources') + pathOf(namespace, name, tab);

type Parameters = Record<string, string | undefined>;

export function withQuery(path: string, parameters: Parameters): string {
  const entries = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return entries.length > 0 ? `${path}?${new URLSearchParams(entries).toString()}` : path;
}

export function usePlace(): { track: TrackRef; child: ChildRef; tab: string | undefined } {
  const { context = '', namespace, name = '', childNamespace, child = '', tab } = useRoute().params;
  const scope = (segment: string | undefined) => (segment === CLUSTER_SCOPE ? undefined : segment);
  return {
    track: { context, namespace: scope(namespace), name },
    child: { namespace: scope(childNamespace), name: child },
    tab,
  };
}

export function useQuery() {
  const { path, query, route } = useLocation();
  const parameters: Parameters = query;
  const addressWith = (changes: Parameters) => withQuery(path, { ...query, ...changes });
  return {
    parameters,
    addressWith,
    /** With no new step in the history. */
    replace: (changes: Parameters) => route(addressWith(changes), true),
  };
}

const OVER_THE_SCREEN = 'plan';

/** A plan is a step in the history only while it is open, so that Back closes it. */
export function usePlanAddress() {
  const [{ route }, { addressWith, replace }] = [useLocation(), useQuery()];
  return {
    open: (action: string, to: string | undefined) => {
      route(addressWith({ action, to }));
      history.replaceState(OVER_THE_SCREEN, '');
    },
    // A link may have led straight to the plan.
    close: () =>
      history.state === OVER_THE_SCREEN ? history.back() : replace({ action: undefined, to: undefined }),
  };
}

/** As the command line names it. */
export const trackLabel = ({ namespace = 'cluster', name }: TrackRef) => `${namespace}/${name}`;
