// Approving is a right of its own, and nobody acts under another's name.
import { FleetAnnotation, GROUP, TrackAnnotation } from '../../../api/v1alpha1/keys.ts';
import { annotation, differs, listOf, may, PLACE, type Policy, sets, TRACKS } from './policy.ts';

const { approveSync, approvePrune, changedBy, deleteData, pin, reconcileRequestedAt, runDeleteHooks } =
  TrackAnnotation;

const { followDecision, promote } = TrackAnnotation;

const TRACK = {
  group: GROUP,
  resource: 'request.resource.resource',
  name: '(object == null ? oldObject : object).metadata.name',
};

const was = (field: string, value: string) => `variables.oldSpec.?${field}.orValue('') == '${value}'`;
const drops = (field: string, value: string) =>
  `${was(field, value)} && variables.spec.?${field}.orValue('') != '${value}'`;
const pruneRank = (spec: string) =>
  `['Never', 'Guarded', 'Always'].indexOf(string(variables.${spec}.?prune.orValue('Guarded')))`;

/** What takes the right, and the words for it. */
const APPROVALS: Policy['rules'] = [
  [sets(approveSync), 'approve a change'],
  [sets(approvePrune), 'approve a prune'],
  [sets(deleteData), 'approve the deletion of data'],
  [
    `${sets(reconcileRequestedAt)} && ${annotation(reconcileRequestedAt)}.contains(' (forced by ')`,
    'force a sync',
  ],
  [`variables.hasGate && ${sets(pin)}`, 'pin a track that has a gate'],
  [sets(promote), 'promote a revision'],
  [
    `object != null && has(variables.oldSpec.follow) &&
      (!has(variables.spec.follow) || variables.spec.follow != variables.oldSpec.follow)`,
    'change or remove spec.follow',
  ],
  [
    `object != null && ${annotation(followDecision)} != ${annotation(followDecision, 'oldAnnotations')}`,
    'decide what a follower takes',
  ],
  [`object != null && ${drops('approval', 'Manual')}`, 'remove approval: Manual'],
  [`object != null && ${drops('validation', 'All')}`, 'remove validation: All'],
  ['object != null && variables.opensWindows', 'widen spec.windows'],
  [`object != null && ${pruneRank('spec')} > ${pruneRank('oldSpec')}`, 'let spec.prune delete more'],
  [`variables.hasGate && ${sets(runDeleteHooks)}`, 'run the delete hooks of a track that has a gate'],
  // A track that is made anew has whatever gates its author likes. The garbage collector may delete anything.
  [
    `variables.hasGate && (object == null || variables.addsOwner) &&
     !${may('delete', { group: '*', resource: "'*'" })}`,
    'delete a track that has a gate, or give it an owner',
  ],
];

/** The suffix that names a user begins where the controller finds it. An administrator may restore a backup. */
function provesName(key: string, word: string): Policy['rules'][number] {
  const [value, start] = [annotation(key), `' (${word} '`];
  return [
    `!(${sets(key)}) || !${value}.contains(${start}) ||
     ${value}.substring(${value}.indexOf(${start})) == ${start} + request.userInfo.username + ')' ||
     oldObject == null && variables.isAdmin`,
    `${key} names someone else: end it with " (${word} {{ request.userInfo.username }})"`,
  ];
}

export const approval: Policy = {
  name: 'gittrack-approval',
  kinds: TRACKS,
  operations: ['CREATE', 'UPDATE', 'DELETE'],
  variables: {
    windows: 'variables.spec.?windows.orValue([])',
    oldWindows: 'variables.oldSpec.?windows.orValue([])',
    hasGate: `${was('approval', 'Manual')} || ${was('validation', 'All')} || size(variables.oldWindows) > 0 ||
      has(variables.oldSpec.follow) || ${annotation(followDecision, 'oldAnnotations')} != ''`,
    opensWindows: `variables.oldWindows.exists(old, old.kind == 'Deny' && !(old in variables.windows)) ||
      variables.oldWindows.exists(old, old.kind == 'Allow') && (variables.windows.all(now, now.kind != 'Allow') ||
        variables.windows.exists(now, now.kind == 'Allow' && !(now in variables.oldWindows)))`,
    mayApprove: may('approve', TRACK),
    // RBAC cannot limit a patch to some fields. The account of a root track may have create and patch, with no update.
    isAuthor: `${may('update', TRACK)} || ${may('create', TRACK)}`,
    onlyApproves: `variables.spec == variables.oldSpec && variables.labels == variables.oldLabels &&
      variables.owners == variables.oldOwners &&
      object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([]) &&
      !${differs('annotations', 'oldAnnotations', `!(key in ${listOf([approveSync, approvePrune, deleteData, promote, reconcileRequestedAt])})`)}`,
  },
  rules: [
    ...APPROVALS.map(([condition, what]): Policy['rules'][number] => [
      `!(${condition}) || variables.mayApprove || variables.isAdmin`,
      `you may not ${what}: grant the verb approve on {{ request.resource.resource }}.${GROUP} in ${PLACE}`,
    ]),
    [
      "request.operation != 'UPDATE' || variables.onlyApproves || variables.isAuthor || !variables.mayApprove",
      `you may approve, but change nothing else: grant the verb update on {{ request.resource.resource }}.${GROUP} in
       ${PLACE}`,
    ],
    [
      // A track with a PostDelete hook removes its objects on this request.
      `!(${sets(runDeleteHooks)}) || variables.isAdmin || ${may('delete', TRACK)}`,
      `you may not run the delete hooks: grant the verb delete on {{ request.resource.resource }}.${GROUP} in ${PLACE}`,
    ],
    ...[approveSync, approvePrune, pin, promote, changedBy, FleetAnnotation.relayed].map((key) =>
      provesName(key, 'by'),
    ),
    provesName(reconcileRequestedAt, 'forced by'),
  ],
};

/** Only the client can add the name, and `kubectl annotate` with the bare id must go on working. */
export const approverName: Policy = {
  name: 'gittrack-approver-name',
  kinds: TRACKS,
  operations: ['UPDATE'],
  variables: {},
  rules: [approveSync, approvePrune].map((key) => [
    `!(${sets(key)}) || ${annotation(key)}.contains(' (by ')`,
    `the history cannot name you: use gittrack approve, or end ${key} with " (by {{ request.userInfo.username }})"`,
  ]),
  action: 'Warn',
};
