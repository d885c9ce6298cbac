// A follower's status tells how its upstreams stand, so its author must be able to read them.
import { GROUP } from '../../../api/v1alpha1/keys.ts';
import { MOST_UPSTREAMS } from '../../../api/v1alpha1/spec/follow.ts';
import { may, type Policy, TRACKS } from './policy.ts';

function ruleFor(index: number): Policy['rules'][number] {
  const upstream = `variables.foreign[${index}]`;
  const [namespace, name] = [`${upstream}[0]`, `${upstream}[1]`];
  const resource = `${namespace} == '' ? 'clustergittracks' : 'gittracks'`;
  return [
    `size(variables.foreign) <= ${index} || ${may('get', { group: GROUP, resource, namespace, name })}`,
    `spec.follow names a track that you may not read: grant the verb get on {{ ${resource} }}/{{ ${name} }}{{
      ${namespace} == '' ? '' : ' in the namespace ' + ${namespace} }}`,
  ];
}

export const upstreams: Policy = {
  name: 'gittrack-upstreams',
  kinds: TRACKS,
  operations: ['CREATE', 'UPDATE'],
  variables: {
    named: 'variables.spec.?follow.?tracks.orValue([])',
    foreign: `variables.named.filter(one, !(one in variables.oldSpec.?follow.?tracks.orValue([])))
      .map(one, [one.?kind.orValue('') == 'ClusterGitTrack' ? '' : string(one.?namespace.orValue(variables.ns)),
        string(one.name)])
      .filter(one, one[0] != variables.ns)`,
  },
  rules: Array.from({ length: MOST_UPSTREAMS }, (_, index) => ruleFor(index)),
};
