# Generated from hack/generate/policies by `npm run generate`. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gittrack-account
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - faros.pusher.com
        apiVersions:
          - '*'
        operations:
          - CREATE
          - UPDATE
        resources:
          - gittracks
          - clustergittracks
  variables:
    - name: ns
      expression: 'has(request.namespace) ? request.namespace : '''''
    - name: spec
      expression: 'object == null ? dyn({}) : object.?spec.orValue({})'
    - name: oldSpec
      expression: 'oldObject == null ? dyn({}) : oldObject.?spec.orValue({})'
    - name: labels
      expression: 'object == null ? dyn({}) : object.metadata.?labels.orValue({})'
    - name: oldLabels
      expression: 'oldObject == null ? dyn({}) : oldObject.metadata.?labels.orValue({})'
    - name: annotations
      expression: 'object == null ? dyn({}) : object.metadata.?annotations.orValue({})'
    - name: oldAnnotations
      expression: 'oldObject == null ? dyn({}) : oldObject.metadata.?annotations.orValue({})'
    - name: isAdmin
      expression: >-
        authorizer.group('rbac.authorization.k8s.io').resource('clusterroles').namespace(variables.ns).check('bind').allowed()
        && authorizer.group('rbac.authorization.k8s.io').resource(variables.ns == '' ? 'clusterrolebindings' :
        'rolebindings').namespace(variables.ns).check('create').allowed()
    - name: mayUseDefaultAccount
      expression: >-
        variables.isAdmin ||
        authorizer.group('policy.faros.pusher.com').resource('defaultaccounts').namespace(variables.ns).check('use').allowed()
    - name: pin
      expression: variables.annotations[?'faros.pusher.com/pin'].orValue('').split(' (by ')[0]
    - name: pinsUnknownRevision
      expression: >-
        !(variables.annotations[?'faros.pusher.com/pin'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/pin'].orValue('')]) && (oldObject == null ||
        !oldObject.?status.?history.orValue([]).exists(entry, variables.pin == entry.revision +
        (has(entry.recipe) ? ' ' + entry.recipe : '')))
    - name: promotesAnyRevision
      expression: >-
        !(variables.annotations[?'faros.pusher.com/follow-decision'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/follow-decision'].orValue('')]) ||
        !(variables.annotations[?'faros.pusher.com/promote'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/promote'].orValue('')]) &&
        !variables.annotations[?'faros.pusher.com/promote'].orValue('').matches('^[0-9a-f]{16} ')
    - name: redirects
      expression: >-
        oldObject == null || variables.pinsUnknownRevision || variables.promotesAnyRevision ||
        (variables.labels.exists(key, key == 'faros.pusher.com/shard' && !(key in variables.oldLabels &&
        variables.oldLabels[key] == variables.labels[key])) || variables.oldLabels.exists(key, key ==
        'faros.pusher.com/shard' && !(key in variables.labels && variables.labels[key] ==
        variables.oldLabels[key]))) || (variables.spec.exists(key, !(key in ['suspend', 'interval', 'timeout',
        'wait', 'driftPolicy', 'rollback', 'validation', 'approval', 'windows', 'prune']) && !(key in
        variables.oldSpec && variables.oldSpec[key] == variables.spec[key])) || variables.oldSpec.exists(key,
        !(key in ['suspend', 'interval', 'timeout', 'wait', 'driftPolicy', 'rollback', 'validation',
        'approval', 'windows', 'prune']) && !(key in variables.spec && variables.spec[key] ==
        variables.oldSpec[key])))
    - name: account
      expression: variables.spec.?serviceAccountName.orValue('')
    - name: accountNamespace
      expression: variables.spec.?serviceAccountNamespace.orValue(variables.ns)
    - name: isThatAccount
      expression: >-
        request.userInfo.username == 'system:serviceaccount:' + variables.accountNamespace + ':' +
        variables.account
  validations:
    - expression: '!variables.redirects || variables.account != '''' || variables.mayUseDefaultAccount'
      messageExpression: >-
        "set serviceAccountName or, if the controller has --default-service-account, grant the verb use on
        defaultaccounts.policy.faros.pusher.com in " + string(variables.ns == '' ? 'the whole cluster' : 'the
        namespace ' + variables.ns) + ". A track with no serviceAccountName may act with the controller's
        rights, and you are not an administrator of " + string(variables.ns == '' ? 'the whole cluster' : 'the
        namespace ' + variables.ns)
      reason: Forbidden
    - expression: >-
        !variables.redirects || variables.account == '' || variables.isThatAccount ||
        authorizer.group('').resource('serviceaccounts').namespace(variables.accountNamespace).name(variables.account).check('impersonate').allowed()
        ||
        authorizer.group('').resource('serviceaccounts').namespace(variables.accountNamespace).name(variables.account).check('use').allowed()
      messageExpression: >-
        "the track acts as an account that you may not use: grant the verb use on serviceaccounts/" +
        string(variables.account) + " in the namespace " + string(variables.accountNamespace)
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gittrack-account
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: gittrack-account
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gittrack-cloud-identity
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - faros.pusher.com
        apiVersions:
          - '*'
        operations:
          - CREATE
          - UPDATE
        resources:
          - gittracks
          - clustergittracks
  variables:
    - name: ns
      expression: 'has(request.namespace) ? request.namespace : '''''
    - name: spec
      expression: 'object == null ? dyn({}) : object.?spec.orValue({})'
    - name: oldSpec
      expression: 'oldObject == null ? dyn({}) : oldObject.?spec.orValue({})'
    - name: labels
      expression: 'object == null ? dyn({}) : object.metadata.?labels.orValue({})'
    - name: oldLabels
      expression: 'oldObject == null ? dyn({}) : oldObject.metadata.?labels.orValue({})'
    - name: annotations
      expression: 'object == null ? dyn({}) : object.metadata.?annotations.orValue({})'
    - name: oldAnnotations
      expression: 'oldObject == null ? dyn({}) : oldObject.metadata.?annotations.orValue({})'
    - name: isAdmin
      expression: >-
        authorizer.group('rbac.authorization.k8s.io').resource('clusterroles').namespace(variables.ns).check('bind').allowed()
        && authorizer.group('rbac.authorization.k8s.io').resource(variables.ns == '' ? 'clusterrolebindings' :
        'rolebindings').namespace(variables.ns).check('create').allowed()
    - name: mayUseDefaultAccount
      expression: >-
        variables.isAdmin ||
        authorizer.group('policy.faros.pusher.com').resource('defaultaccounts').namespace(variables.ns).check('use').allowed()
    - name: pin
      expression: variables.annotations[?'faros.pusher.com/pin'].orValue('').split(' (by ')[0]
    - name: pinsUnknownRevision
      expression: >-
        !(variables.annotations[?'faros.pusher.com/pin'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/pin'].orValue('')]) && (oldObject == null ||
        !oldObject.?status.?history.orValue([]).exists(entry, variables.pin == entry.revision +
        (has(entry.recipe) ? ' ' + entry.recipe : '')))
    - name: promotesAnyRevision
      expression: >-
        !(variables.annotations[?'faros.pusher.com/follow-decision'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/follow-decision'].orValue('')]) ||
        !(variables.annotations[?'faros.pusher.com/promote'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/promote'].orValue('')]) &&
        !variables.annotations[?'faros.pusher.com/promote'].orValue('').matches('^[0-9a-f]{16} ')
    - name: redirects
      expression: >-
        oldObject == null || variables.pinsUnknownRevision || variables.promotesAnyRevision ||
        (variables.labels.exists(key, key == 'faros.pusher.com/shard' && !(key in variables.oldLabels &&
        variables.oldLabels[key] == variables.labels[key])) || variables.oldLabels.exists(key, key ==
        'faros.pusher.com/shard' && !(key in variables.labels && variables.labels[key] ==
        variables.oldLabels[key]))) || (variables.spec.exists(key, !(key in ['suspend', 'interval', 'timeout',
        'wait', 'driftPolicy', 'rollback', 'validation', 'approval', 'windows', 'prune']) && !(key in
        variables.oldSpec && variables.oldSpec[key] == variables.spec[key])) || variables.oldSpec.exists(key,
        !(key in ['suspend', 'interval', 'timeout', 'wait', 'driftPolicy', 'rollback', 'validation',
        'approval', 'windows', 'prune']) && !(key in variables.spec && variables.spec[key] ==
        variables.oldSpec[key])))
    - name: isJudged
      expression: has(variables.spec.cloudIdentity) && variables.redirects
    - name: cloudAccount
      expression: variables.spec.?cloudIdentity.?serviceAccountName.orValue('')
    - name: cloudNamespace
      expression: 'variables.ns == '''' ? variables.spec.?cloudIdentity.?serviceAccountNamespace.orValue('''') : variables.ns'
    - name: isThatAccount
      expression: >-
        request.userInfo.username == 'system:serviceaccount:' + variables.cloudNamespace + ':' +
        variables.cloudAccount
  validations:
    - expression: '!variables.isJudged || variables.cloudAccount != '''' || variables.mayUseDefaultAccount'
      messageExpression: >-
        "set cloudIdentity.serviceAccountName. With none, the track has the controller's own cloud identity,
        and you are not an administrator of " + string(variables.ns == '' ? 'the whole cluster' : 'the
        namespace ' + variables.ns)
      reason: Forbidden
    - expression: >-
        !variables.isJudged || variables.cloudAccount == '' || variables.isThatAccount ||
        authorizer.group('').resource('serviceaccounts').namespace(variables.cloudNamespace).name(variables.cloudAccount).check('impersonate').allowed()
        ||
        authorizer.group('').resource('serviceaccounts').namespace(variables.cloudNamespace).name(variables.cloudAccount).check('use').allowed()
      messageExpression: >-
        "the track has the cloud identity of an account that you may not use: grant the verb use on
        serviceaccounts/" + string(variables.cloudAccount) + " in the namespace " +
        string(variables.cloudNamespace)
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gittrack-cloud-identity
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: gittrack-cloud-identity
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gittrack-references
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - faros.pusher.com
        apiVersions:
          - '*'
        operations:
          - CREATE
          - UPDATE
        resources:
          - gittracks
          - clustergittracks
  variables:
    - name: ns
      expression: 'has(request.namespace) ? request.namespace : '''''
    - name: spec
      expression: 'object == null ? dyn({}) : object.?spec.orValue({})'
    - name: oldSpec
      expression: 'oldObject == null ? dyn({}) : oldObject.?spec.orValue({})'
    - name: labels
      expression: 'object == null ? dyn({}) : object.metadata.?labels.orValue({})'
    - name: oldLabels
      expression: 'oldObject == null ? dyn({}) : oldObject.metadata.?labels.orValue({})'
    - name: annotations
      expression: 'object == null ? dyn({}) : object.metadata.?annotations.orValue({})'
    - name: oldAnnotations
      expression: 'oldObject == null ? dyn({}) : oldObject.metadata.?annotations.orValue({})'
    - name: pin
      expression: variables.annotations[?'faros.pusher.com/pin'].orValue('').split(' (by ')[0]
    - name: pinsUnknownRevision
      expression: >-
        !(variables.annotations[?'faros.pusher.com/pin'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/pin'].orValue('')]) && (oldObject == null ||
        !oldObject.?status.?history.orValue([]).exists(entry, variables.pin == entry.revision +
        (has(entry.recipe) ? ' ' + entry.recipe : '')))
    - name: promotesAnyRevision
      expression: >-
        !(variables.annotations[?'faros.pusher.com/follow-decision'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/follow-decision'].orValue('')]) ||
        !(variables.annotations[?'faros.pusher.com/promote'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/promote'].orValue('')]) &&
        !variables.annotations[?'faros.pusher.com/promote'].orValue('').matches('^[0-9a-f]{16} ')
    - name: redirects
      expression: >-
        oldObject == null || variables.pinsUnknownRevision || variables.promotesAnyRevision ||
        (variables.labels.exists(key, key == 'faros.pusher.com/shard' && !(key in variables.oldLabels &&
        variables.oldLabels[key] == variables.labels[key])) || variables.oldLabels.exists(key, key ==
        'faros.pusher.com/shard' && !(key in variables.labels && variables.labels[key] ==
        variables.oldLabels[key]))) || (variables.spec.exists(key, !(key in ['suspend', 'interval', 'timeout',
        'wait', 'driftPolicy', 'rollback', 'validation', 'approval', 'windows', 'prune']) && !(key in
        variables.oldSpec && variables.oldSpec[key] == variables.spec[key])) || variables.oldSpec.exists(key,
        !(key in ['suspend', 'interval', 'timeout', 'wait', 'driftPolicy', 'rollback', 'validation',
        'approval', 'windows', 'prune']) && !(key in variables.spec && variables.spec[key] ==
        variables.oldSpec[key])))
    - name: secrets
      expression: >-
        ([variables.spec.?deployKey.orValue({}), variables.spec.?helm.?chart.orValue({}),
        variables.spec.?decryption.orValue({}), variables.spec.?verify.orValue({}),
        variables.spec.?cluster.orValue({}), variables.spec.?generate.?pullRequests.orValue({})] +
        variables.spec.?notify.orValue([]) + variables.spec.?logins.orValue([])) .filter(named,
        named.?secretName.orValue('') != '') .map(named, ['secrets', string(variables.ns == '' ?
        named.?secretNamespace.orValue('') : variables.ns), string(named.secretName)]) +
        [variables.spec.?verify.orValue({})].filter(named, named.?trustedRootSecretName.orValue('') != '')
        .map(named, ['secrets', string(variables.ns == '' ? named.?secretNamespace.orValue('') :
        variables.ns), string(named.trustedRootSecretName)])
    - name: data
      expression: >-
        (variables.spec.?helm.?valuesFrom.orValue([]) + variables.spec.?substitute.?from.orValue([]))
        .map(named, [named.kind == 'Secret' ? 'secrets' : 'configmaps', string(variables.ns == '' ?
        named.?namespace.orValue('') : variables.ns), string(named.name)])
    - name: copies
      expression: variables.spec.?cluster.?copySecrets.orValue(false) == true
    - name: clusterSecret
      expression: >-
        [variables.spec.?cluster.orValue({})] .map(named, ['secrets', string(variables.ns == '' ?
        named.?secretNamespace.orValue('') : variables.ns), string(named.?secretName.orValue(''))])
    - name: unchecked0
      expression: 'variables.redirects ? variables.secrets + variables.data : []'
    - name: unchecked1
      expression: variables.unchecked0.filter(other, other != variables.unchecked0[0])
    - name: unchecked2
      expression: variables.unchecked1.filter(other, other != variables.unchecked1[0])
    - name: unchecked3
      expression: variables.unchecked2.filter(other, other != variables.unchecked2[0])
    - name: unchecked4
      expression: variables.unchecked3.filter(other, other != variables.unchecked3[0])
    - name: unchecked5
      expression: variables.unchecked4.filter(other, other != variables.unchecked4[0])
    - name: unchecked6
      expression: variables.unchecked5.filter(other, other != variables.unchecked5[0])
    - name: unchecked7
      expression: variables.unchecked6.filter(other, other != variables.unchecked6[0])
    - name: unchecked8
      expression: variables.unchecked7.filter(other, other != variables.unchecked7[0])
    - name: unchecked9
      expression: variables.unchecked8.filter(other, other != variables.unchecked8[0])
    - name: unchecked10
      expression: variables.unchecked9.filter(other, other != variables.unchecked9[0])
    - name: mayReadSecrets
      expression: >-
        authorizer.group('').resource('secrets').namespace(variables.ns).check('get').allowed() ||
        !variables.copies &&
        authorizer.group('').resource('secrets').namespace(variables.ns).check('use').allowed()
    - name: mayReadConfigMaps
      expression: >-
        authorizer.group('').resource('configmaps').namespace(variables.ns).check('get').allowed() ||
        authorizer.group('').resource('configmaps').namespace(variables.ns).check('use').allowed()
  validations:
    - expression: >-
        size(variables.unchecked0) == 0 ||
        authorizer.group('').resource(variables.unchecked0[0][0]).namespace(variables.unchecked0[0][1]).name(variables.unchecked0[0][2]).check('get').allowed()
        || !(variables.copies && variables.unchecked0[0][0] == 'secrets' && !(variables.unchecked0[0] in
        variables.clusterSecret)) &&
        authorizer.group('').resource(variables.unchecked0[0][0]).namespace(variables.unchecked0[0][1]).name(variables.unchecked0[0][2]).check('use').allowed()
      messageExpression: >-
        "the track names an object that you may not use: grant the verb " + string(variables.copies &&
        variables.unchecked0[0][0] == 'secrets' && !(variables.unchecked0[0] in variables.clusterSecret) ?
        'get' : 'use') + " on " + string(variables.unchecked0[0][0]) + "/" +
        string(variables.unchecked0[0][2]) + " in the namespace " + string(variables.unchecked0[0][1])
      reason: Forbidden
    - expression: >-
        size(variables.unchecked1) == 0 ||
        authorizer.group('').resource(variables.unchecked1[0][0]).namespace(variables.unchecked1[0][1]).name(variables.unchecked1[0][2]).check('get').allowed()
        || !(variables.copies && variables.unchecked1[0][0] == 'secrets' && !(variables.unchecked1[0] in
        variables.clusterSecret)) &&
        authorizer.group('').resource(variables.unchecked1[0][0]).namespace(variables.unchecked1[0][1]).name(variables.unchecked1[0][2]).check('use').allowed()
      messageExpression: >-
        "the track names an object that you may not use: grant the verb " + string(variables.copies &&
        variables.unchecked1[0][0] == 'secrets' && !(variables.unchecked1[0] in variables.clusterSecret) ?
        'get' : 'use') + " on " + string(variables.unchecked1[0][0]) + "/" +
        string(variables.unchecked1[0][2]) + " in the namespace " + string(variables.unchecked1[0][1])
      reason: Forbidden
    - expression: >-
        size(variables.unchecked2) == 0 ||
        authorizer.group('').resource(variables.unchecked2[0][0]).namespace(variables.unchecked2[0][1]).name(variables.unchecked2[0][2]).check('get').allowed()
        || !(variables.copies && variables.unchecked2[0][0] == 'secrets' && !(variables.unchecked2[0] in
        variables.clusterSecret)) &&
        authorizer.group('').resource(variables.unchecked2[0][0]).namespace(variables.unchecked2[0][1]).name(variables.unchecked2[0][2]).check('use').allowed()
      messageExpression: >-
        "the track names an object that you may not use: grant the verb " + string(variables.copies &&
        variables.unchecked2[0][0] == 'secrets' && !(variables.unchecked2[0] in variables.clusterSecret) ?
        'get' : 'use') + " on " + string(variables.unchecked2[0][0]) + "/" +
        string(variables.unchecked2[0][2]) + " in the namespace " + string(variables.unchecked2[0][1])
      reason: Forbidden
    - expression: >-
        size(variables.unchecked3) == 0 ||
        authorizer.group('').resource(variables.unchecked3[0][0]).namespace(variables.unchecked3[0][1]).name(variables.unchecked3[0][2]).check('get').allowed()
        || !(variables.copies && variables.unchecked3[0][0] == 'secrets' && !(variables.unchecked3[0] in
        variables.clusterSecret)) &&
        authorizer.group('').resource(variables.unchecked3[0][0]).namespace(variables.unchecked3[0][1]).name(variables.unchecked3[0][2]).check('use').allowed()
      messageExpression: >-
        "the track names an object that you may not use: grant the verb " + string(variables.copies &&
        variables.unchecked3[0][0] == 'secrets' && !(variables.unchecked3[0] in variables.clusterSecret) ?
        'get' : 'use') + " on " + string(variables.unchecked3[0][0]) + "/" +
        string(variables.unchecked3[0][2]) + " in the namespace " + string(variables.unchecked3[0][1])
      reason: Forbidden
    - expression: >-
        size(variables.unchecked4) == 0 ||
        authorizer.group('').resource(variables.unchecked4[0][0]).namespace(variables.unchecked4[0][1]).name(variables.unchecked4[0][2]).check('get').allowed()
        || !(variables.copies && variables.unchecked4[0][0] == 'secrets' && !(variables.unchecked4[0] in
        variables.clusterSecret)) &&
        authorizer.group('').resource(variables.unchecked4[0][0]).namespace(variables.unchecked4[0][1]).name(variables.unchecked4[0][2]).check('use').allowed()
      messageExpression: >-
        "the track names an object that you may not use: grant the verb " + string(variables.copies &&
        variables.unchecked4[0][0] == 'secrets' && !(variables.unchecked4[0] in variables.clusterSecret) ?
        'get' : 'use') + " on " + string(variables.unchecked4[0][0]) + "/" +
        string(variables.unchecked4[0][2]) + " in the namespace " + string(variables.unchecked4[0][1])
      reason: Forbidden
    - expression: >-
        size(variables.unchecked5) == 0 ||
        authorizer.group('').resource(variables.unchecked5[0][0]).namespace(variables.unchecked5[0][1]).name(variables.unchecked5[0][2]).check('get').allowed()
        || !(variables.copies && variables.unchecked5[0][0] == 'secrets' && !(variables.unchecked5[0] in
        variables.clusterSecret)) &&
        authorizer.group('').resource(variables.unchecked5[0][0]).namespace(variables.unchecked5[0][1]).name(variables.unchecked5[0][2]).check('use').allowed()
      messageExpression: >-
        "the track names an object that you may not use: grant the verb " + string(variables.copies &&
        variables.unchecked5[0][0] == 'secrets' && !(variables.unchecked5[0] in variables.clusterSecret) ?
        'get' : 'use') + " on " + string(variables.unchecked5[0][0]) + "/" +
        string(variables.unchecked5[0][2]) + " in the namespace " + string(variables.unchecked5[0][1])
      reason: Forbidden
    - expression: >-
        size(variables.unchecked6) == 0 ||
        authorizer.group('').resource(variables.unchecked6[0][0]).namespace(variables.unchecked6[0][1]).name(variables.unchecked6[0][2]).check('get').allowed()
        || !(variables.copies && variables.unchecked6[0][0] == 'secrets' && !(variables.unchecked6[0] in
        variables.clusterSecret)) &&
        authorizer.group('').resource(variables.unchecked6[0][0]).namespace(variables.unchecked6[0][1]).name(variables.unchecked6[0][2]).check('use').allowed()
      messageExpression: >-
        "the track names an object that you may not use: grant the verb " + string(variables.copies &&
        variables.unchecked6[0][0] == 'secrets' && !(variables.unchecked6[0] in variables.clusterSecret) ?
        'get' : 'use') + " on " + string(variables.unchecked6[0][0]) + "/" +
        string(variables.unchecked6[0][2]) + " in the namespace " + string(variables.unchecked6[0][1])
      reason: Forbidden
    - expression: >-
        size(variables.unchecked7) == 0 ||
        authorizer.group('').resource(variables.unchecked7[0][0]).namespace(variables.unchecked7[0][1]).name(variables.unchecked7[0][2]).check('get').allowed()
        || !(variables.copies && variables.unchecked7[0][0] == 'secrets' && !(variables.unchecked7[0] in
        variables.clusterSecret)) &&
        authorizer.group('').resource(variables.unchecked7[0][0]).namespace(variables.unchecked7[0][1]).name(variables.unchecked7[0][2]).check('use').allowed()
      messageExpression: >-
        "the track names an object that you may not use: grant the verb " + string(variables.copies &&
        variables.unchecked7[0][0] == 'secrets' && !(variables.unchecked7[0] in variables.clusterSecret) ?
        'get' : 'use') + " on " + string(variables.unchecked7[0][0]) + "/" +
        string(variables.unchecked7[0][2]) + " in the namespace " + string(variables.unchecked7[0][1])
      reason: Forbidden
    - expression: >-
        size(variables.unchecked8) == 0 ||
        authorizer.group('').resource(variables.unchecked8[0][0]).namespace(variables.unchecked8[0][1]).name(variables.unchecked8[0][2]).check('get').allowed()
        || !(variables.copies && variables.unchecked8[0][0] == 'secrets' && !(variables.unchecked8[0] in
        variables.clusterSecret)) &&
        authorizer.group('').resource(variables.unchecked8[0][0]).namespace(variables.unchecked8[0][1]).name(variables.unchecked8[0][2]).check('use').allowed()
      messageExpression: >-
        "the track names an object that you may not use: grant the verb " + string(variables.copies &&
        variables.unchecked8[0][0] == 'secrets' && !(variables.unchecked8[0] in variables.clusterSecret) ?
        'get' : 'use') + " on " + string(variables.unchecked8[0][0]) + "/" +
        string(variables.unchecked8[0][2]) + " in the namespace " + string(variables.unchecked8[0][1])
      reason: Forbidden
    - expression: >-
        size(variables.unchecked9) == 0 ||
        authorizer.group('').resource(variables.unchecked9[0][0]).namespace(variables.unchecked9[0][1]).name(variables.unchecked9[0][2]).check('get').allowed()
        || !(variables.copies && variables.unchecked9[0][0] == 'secrets' && !(variables.unchecked9[0] in
        variables.clusterSecret)) &&
        authorizer.group('').resource(variables.unchecked9[0][0]).namespace(variables.unchecked9[0][1]).name(variables.unchecked9[0][2]).check('use').allowed()
      messageExpression: >-
        "the track names an object that you may not use: grant the verb " + string(variables.copies &&
        variables.unchecked9[0][0] == 'secrets' && !(variables.unchecked9[0] in variables.clusterSecret) ?
        'get' : 'use') + " on " + string(variables.unchecked9[0][0]) + "/" +
        string(variables.unchecked9[0][2]) + " in the namespace " + string(variables.unchecked9[0][1])
      reason: Forbidden
    - expression: >-
        variables.unchecked10.all(named, named[0] == 'secrets' ? variables.mayReadSecrets :
        variables.mayReadConfigMaps)
      messageExpression: >-
        "the track names more than 10 Secrets and ConfigMaps, which is too many to check by name: grant the
        verb " + string(variables.copies ? 'get' : 'use') + " on all secrets and configmaps in " +
        string(variables.ns == '' ? 'the whole cluster' : 'the namespace ' + variables.ns)
      reason: Forbidden
    - expression: >-
        !variables.pinsUnknownRevision || variables.pin.matches('^[\\w.+@:-]*$') || variables.mayReadSecrets
        && variables.mayReadConfigMaps
      messageExpression: >-
        "the pin gives a recipe to a revision that the history does not show with it: leave the recipe out, or
        grant the verb use on all secrets and configmaps in " + string(variables.ns == '' ? 'the whole
        cluster' : 'the namespace ' + variables.ns)
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gittrack-references
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: gittrack-references
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gittrack-upstreams
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - faros.pusher.com
        apiVersions:
          - '*'
        operations:
          - CREATE
          - UPDATE
        resources:
          - gittracks
          - clustergittracks
  variables:
    - name: ns
      expression: 'has(request.namespace) ? request.namespace : '''''
    - name: spec
      expression: 'object == null ? dyn({}) : object.?spec.orValue({})'
    - name: oldSpec
      expression: 'oldObject == null ? dyn({}) : oldObject.?spec.orValue({})'
    - name: named
      expression: variables.spec.?follow.?tracks.orValue([])
    - name: foreign
      expression: >-
        variables.named.filter(one, !(one in variables.oldSpec.?follow.?tracks.orValue([]))) .map(one,
        [one.?kind.orValue('') == 'ClusterGitTrack' ? '' : string(one.?namespace.orValue(variables.ns)),
        string(one.name)]) .filter(one, one[0] != variables.ns)
  validations:
    - expression: >-
        size(variables.foreign) <= 0 || authorizer.group('faros.pusher.com').resource(variables.foreign[0][0]
        == '' ? 'clustergittracks' :
        'gittracks').namespace(variables.foreign[0][0]).name(variables.foreign[0][1]).check('get').allowed()
      messageExpression: >-
        "spec.follow names a track that you may not read: grant the verb get on " +
        string(variables.foreign[0][0] == '' ? 'clustergittracks' : 'gittracks') + "/" +
        string(variables.foreign[0][1]) + string(variables.foreign[0][0] == '' ? '' : ' in the namespace ' +
        variables.foreign[0][0])
      reason: Forbidden
    - expression: >-
        size(variables.foreign) <= 1 || authorizer.group('faros.pusher.com').resource(variables.foreign[1][0]
        == '' ? 'clustergittracks' :
        'gittracks').namespace(variables.foreign[1][0]).name(variables.foreign[1][1]).check('get').allowed()
      messageExpression: >-
        "spec.follow names a track that you may not read: grant the verb get on " +
        string(variables.foreign[1][0] == '' ? 'clustergittracks' : 'gittracks') + "/" +
        string(variables.foreign[1][1]) + string(variables.foreign[1][0] == '' ? '' : ' in the namespace ' +
        variables.foreign[1][0])
      reason: Forbidden
    - expression: >-
        size(variables.foreign) <= 2 || authorizer.group('faros.pusher.com').resource(variables.foreign[2][0]
        == '' ? 'clustergittracks' :
        'gittracks').namespace(variables.foreign[2][0]).name(variables.foreign[2][1]).check('get').allowed()
      messageExpression: >-
        "spec.follow names a track that you may not read: grant the verb get on " +
        string(variables.foreign[2][0] == '' ? 'clustergittracks' : 'gittracks') + "/" +
        string(variables.foreign[2][1]) + string(variables.foreign[2][0] == '' ? '' : ' in the namespace ' +
        variables.foreign[2][0])
      reason: Forbidden
    - expression: >-
        size(variables.foreign) <= 3 || authorizer.group('faros.pusher.com').resource(variables.foreign[3][0]
        == '' ? 'clustergittracks' :
        'gittracks').namespace(variables.foreign[3][0]).name(variables.foreign[3][1]).check('get').allowed()
      messageExpression: >-
        "spec.follow names a track that you may not read: grant the verb get on " +
        string(variables.foreign[3][0] == '' ? 'clustergittracks' : 'gittracks') + "/" +
        string(variables.foreign[3][1]) + string(variables.foreign[3][0] == '' ? '' : ' in the namespace ' +
        variables.foreign[3][0])
      reason: Forbidden
    - expression: >-
        size(variables.foreign) <= 4 || authorizer.group('faros.pusher.com').resource(variables.foreign[4][0]
        == '' ? 'clustergittracks' :
        'gittracks').namespace(variables.foreign[4][0]).name(variables.foreign[4][1]).check('get').allowed()
      messageExpression: >-
        "spec.follow names a track that you may not read: grant the verb get on " +
        string(variables.foreign[4][0] == '' ? 'clustergittracks' : 'gittracks') + "/" +
        string(variables.foreign[4][1]) + string(variables.foreign[4][0] == '' ? '' : ' in the namespace ' +
        variables.foreign[4][0])
      reason: Forbidden
    - expression: >-
        size(variables.foreign) <= 5 || authorizer.group('faros.pusher.com').resource(variables.foreign[5][0]
        == '' ? 'clustergittracks' :
        'gittracks').namespace(variables.foreign[5][0]).name(variables.foreign[5][1]).check('get').allowed()
      messageExpression: >-
        "spec.follow names a track that you may not read: grant the verb get on " +
        string(variables.foreign[5][0] == '' ? 'clustergittracks' : 'gittracks') + "/" +
        string(variables.foreign[5][1]) + string(variables.foreign[5][0] == '' ? '' : ' in the namespace ' +
        variables.foreign[5][0])
      reason: Forbidden
    - expression: >-
        size(variables.foreign) <= 6 || authorizer.group('faros.pusher.com').resource(variables.foreign[6][0]
        == '' ? 'clustergittracks' :
        'gittracks').namespace(variables.foreign[6][0]).name(variables.foreign[6][1]).check('get').allowed()
      messageExpression: >-
        "spec.follow names a track that you may not read: grant the verb get on " +
        string(variables.foreign[6][0] == '' ? 'clustergittracks' : 'gittracks') + "/" +
        string(variables.foreign[6][1]) + string(variables.foreign[6][0] == '' ? '' : ' in the namespace ' +
        variables.foreign[6][0])
      reason: Forbidden
    - expression: >-
        size(variables.foreign) <= 7 || authorizer.group('faros.pusher.com').resource(variables.foreign[7][0]
        == '' ? 'clustergittracks' :
        'gittracks').namespace(variables.foreign[7][0]).name(variables.foreign[7][1]).check('get').allowed()
      messageExpression: >-
        "spec.follow names a track that you may not read: grant the verb get on " +
        string(variables.foreign[7][0] == '' ? 'clustergittracks' : 'gittracks') + "/" +
        string(variables.foreign[7][1]) + string(variables.foreign[7][0] == '' ? '' : ' in the namespace ' +
        variables.foreign[7][0])
      reason: Forbidden
    - expression: >-
        size(variables.foreign) <= 8 || authorizer.group('faros.pusher.com').resource(variables.foreign[8][0]
        == '' ? 'clustergittracks' :
        'gittracks').namespace(variables.foreign[8][0]).name(variables.foreign[8][1]).check('get').allowed()
      messageExpression: >-
        "spec.follow names a track that you may not read: grant the verb get on " +
        string(variables.foreign[8][0] == '' ? 'clustergittracks' : 'gittracks') + "/" +
        string(variables.foreign[8][1]) + string(variables.foreign[8][0] == '' ? '' : ' in the namespace ' +
        variables.foreign[8][0])
      reason: Forbidden
    - expression: >-
        size(variables.foreign) <= 9 || authorizer.group('faros.pusher.com').resource(variables.foreign[9][0]
        == '' ? 'clustergittracks' :
        'gittracks').namespace(variables.foreign[9][0]).name(variables.foreign[9][1]).check('get').allowed()
      messageExpression: >-
        "spec.follow names a track that you may not read: grant the verb get on " +
        string(variables.foreign[9][0] == '' ? 'clustergittracks' : 'gittracks') + "/" +
        string(variables.foreign[9][1]) + string(variables.foreign[9][0] == '' ? '' : ' in the namespace ' +
        variables.foreign[9][0])
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gittrack-upstreams
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: gittrack-upstreams
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gittrack-children
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - faros.pusher.com
        apiVersions:
          - '*'
        operations:
          - CREATE
          - UPDATE
        resources:
          - gittrackobjects
          - clustergittrackobjects
  variables:
    - name: ns
      expression: 'has(request.namespace) ? request.namespace : '''''
    - name: spec
      expression: 'object == null ? dyn({}) : object.?spec.orValue({})'
    - name: oldSpec
      expression: 'oldObject == null ? dyn({}) : oldObject.?spec.orValue({})'
    - name: labels
      expression: 'object == null ? dyn({}) : object.metadata.?labels.orValue({})'
    - name: oldLabels
      expression: 'oldObject == null ? dyn({}) : oldObject.metadata.?labels.orValue({})'
    - name: annotations
      expression: 'object == null ? dyn({}) : object.metadata.?annotations.orValue({})'
    - name: oldAnnotations
      expression: 'oldObject == null ? dyn({}) : oldObject.metadata.?annotations.orValue({})'
    - name: owners
      expression: 'object == null ? dyn([]) : object.metadata.?ownerReferences.orValue([])'
    - name: oldOwners
      expression: 'oldObject == null ? dyn([]) : oldObject.metadata.?ownerReferences.orValue([])'
    - name: addsOwner
      expression: variables.owners.exists(owner, !variables.oldOwners.exists(old, old.uid == owner.uid))
    - name: isAdmin
      expression: >-
        authorizer.group('rbac.authorization.k8s.io').resource('clusterroles').namespace(variables.ns).check('bind').allowed()
        && authorizer.group('rbac.authorization.k8s.io').resource(variables.ns == '' ? 'clusterrolebindings' :
        'rolebindings').namespace(variables.ns).check('create').allowed()
    - name: mayUseDefaultAccount
      expression: >-
        variables.isAdmin ||
        authorizer.group('policy.faros.pusher.com').resource('defaultaccounts').namespace(variables.ns).check('use').allowed()
    - name: isJudged
      expression: >-
        variables.spec != variables.oldSpec || variables.addsOwner || (variables.labels.exists(key, key ==
        'faros.pusher.com/shard' && !(key in variables.oldLabels && variables.oldLabels[key] ==
        variables.labels[key])) || variables.oldLabels.exists(key, key == 'faros.pusher.com/shard' && !(key in
        variables.labels && variables.labels[key] == variables.oldLabels[key]))) ||
        (variables.annotations.exists(key, key.contains('faros.pusher.com/') && !(key in
        variables.oldAnnotations && variables.oldAnnotations[key] == variables.annotations[key])) ||
        variables.oldAnnotations.exists(key, key.contains('faros.pusher.com/') && !(key in
        variables.annotations && variables.annotations[key] == variables.oldAnnotations[key])))
    - name: tracks
      expression: 'variables.ns == '''' ? ''clustergittracks'' : ''gittracks'''
  validations:
    - expression: '!variables.isJudged || variables.mayUseDefaultAccount'
      messageExpression: >-
        "a child may be applied with the controller's rights, and you are not an administrator of " +
        string(variables.ns == '' ? 'the whole cluster' : 'the namespace ' + variables.ns) + ". Declare the
        object in a track. Or, if the controller has --default-service-account, grant the verb use on
        defaultaccounts.policy.faros.pusher.com in " + string(variables.ns == '' ? 'the whole cluster' : 'the
        namespace ' + variables.ns)
      reason: Forbidden
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/deletion-approved'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/deletion-approved'].orValue('')])) || variables.isAdmin ||
        authorizer.group('faros.pusher.com').resource(variables.tracks).namespace(variables.ns).check('approve').allowed()
      messageExpression: >-
        "you may not approve the deletion of data: grant the verb approve on " + string(variables.tracks) +
        ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole cluster' : 'the namespace ' +
        variables.ns)
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gittrack-children
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: gittrack-children
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gittrack-status
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - faros.pusher.com
        apiVersions:
          - '*'
        operations:
          - UPDATE
        resources:
          - gittracks/status
          - clustergittracks/status
          - gittrackobjects/status
          - clustergittrackobjects/status
  variables:
    - name: ns
      expression: 'has(request.namespace) ? request.namespace : '''''
    - name: isAdmin
      expression: >-
        authorizer.group('rbac.authorization.k8s.io').resource('clusterroles').namespace(variables.ns).check('bind').allowed()
        && authorizer.group('rbac.authorization.k8s.io').resource(variables.ns == '' ? 'clusterrolebindings' :
        'rolebindings').namespace(variables.ns).check('create').allowed()
  validations:
    - expression: >-
        authorizer.group('policy.faros.pusher.com').resource('statuses').namespace(variables.ns).check('update').allowed()
        || variables.isAdmin
      messageExpression: >-
        "only gittrack's controller writes this status. If this is the controller, grant it the verb update on
        statuses.policy.faros.pusher.com in " + string(variables.ns == '' ? 'the whole cluster' : 'the
        namespace ' + variables.ns)
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gittrack-status
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: gittrack-status
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gittrack-approval
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - faros.pusher.com
        apiVersions:
          - '*'
        operations:
          - CREATE
          - UPDATE
          - DELETE
        resources:
          - gittracks
          - clustergittracks
  variables:
    - name: ns
      expression: 'has(request.namespace) ? request.namespace : '''''
    - name: spec
      expression: 'object == null ? dyn({}) : object.?spec.orValue({})'
    - name: oldSpec
      expression: 'oldObject == null ? dyn({}) : oldObject.?spec.orValue({})'
    - name: labels
      expression: 'object == null ? dyn({}) : object.metadata.?labels.orValue({})'
    - name: oldLabels
      expression: 'oldObject == null ? dyn({}) : oldObject.metadata.?labels.orValue({})'
    - name: annotations
      expression: 'object == null ? dyn({}) : object.metadata.?annotations.orValue({})'
    - name: oldAnnotations
      expression: 'oldObject == null ? dyn({}) : oldObject.metadata.?annotations.orValue({})'
    - name: owners
      expression: 'object == null ? dyn([]) : object.metadata.?ownerReferences.orValue([])'
    - name: oldOwners
      expression: 'oldObject == null ? dyn([]) : oldObject.metadata.?ownerReferences.orValue([])'
    - name: addsOwner
      expression: variables.owners.exists(owner, !variables.oldOwners.exists(old, old.uid == owner.uid))
    - name: isAdmin
      expression: >-
        authorizer.group('rbac.authorization.k8s.io').resource('clusterroles').namespace(variables.ns).check('bind').allowed()
        && authorizer.group('rbac.authorization.k8s.io').resource(variables.ns == '' ? 'clusterrolebindings' :
        'rolebindings').namespace(variables.ns).check('create').allowed()
    - name: windows
      expression: variables.spec.?windows.orValue([])
    - name: oldWindows
      expression: variables.oldSpec.?windows.orValue([])
    - name: hasGate
      expression: >-
        variables.oldSpec.?approval.orValue('') == 'Manual' || variables.oldSpec.?validation.orValue('') ==
        'All' || size(variables.oldWindows) > 0 || has(variables.oldSpec.follow) ||
        variables.oldAnnotations[?'faros.pusher.com/follow-decision'].orValue('') != ''
    - name: opensWindows
      expression: >-
        variables.oldWindows.exists(old, old.kind == 'Deny' && !(old in variables.windows)) ||
        variables.oldWindows.exists(old, old.kind == 'Allow') && (variables.windows.all(now, now.kind !=
        'Allow') || variables.windows.exists(now, now.kind == 'Allow' && !(now in variables.oldWindows)))
    - name: mayApprove
      expression: >-
        authorizer.group('faros.pusher.com').resource(request.resource.resource).namespace(variables.ns).name((object
        == null ? oldObject : object).metadata.name).check('approve').allowed()
    - name: isAuthor
      expression: >-
        authorizer.group('faros.pusher.com').resource(request.resource.resource).namespace(variables.ns).name((object
        == null ? oldObject : object).metadata.name).check('update').allowed() ||
        authorizer.group('faros.pusher.com').resource(request.resource.resource).namespace(variables.ns).name((object
        == null ? oldObject : object).metadata.name).check('create').allowed()
    - name: onlyApproves
      expression: >-
        variables.spec == variables.oldSpec && variables.labels == variables.oldLabels && variables.owners ==
        variables.oldOwners && object.metadata.?finalizers.orValue([]) ==
        oldObject.metadata.?finalizers.orValue([]) && !(variables.annotations.exists(key, !(key in
        ['faros.pusher.com/approve-sync', 'faros.pusher.com/approve-prune', 'faros.pusher.com/delete-data',
        'faros.pusher.com/promote', 'faros.pusher.com/reconcile-requested-at']) && !(key in
        variables.oldAnnotations && variables.oldAnnotations[key] == variables.annotations[key])) ||
        variables.oldAnnotations.exists(key, !(key in ['faros.pusher.com/approve-sync',
        'faros.pusher.com/approve-prune', 'faros.pusher.com/delete-data', 'faros.pusher.com/promote',
        'faros.pusher.com/reconcile-requested-at']) && !(key in variables.annotations &&
        variables.annotations[key] == variables.oldAnnotations[key])))
  validations:
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/approve-sync'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/approve-sync'].orValue('')])) || variables.mayApprove ||
        variables.isAdmin
      messageExpression: >-
        "you may not approve a change: grant the verb approve on " + string(request.resource.resource) +
        ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole cluster' : 'the namespace ' +
        variables.ns)
      reason: Forbidden
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/approve-prune'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/approve-prune'].orValue('')])) || variables.mayApprove ||
        variables.isAdmin
      messageExpression: >-
        "you may not approve a prune: grant the verb approve on " + string(request.resource.resource) +
        ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole cluster' : 'the namespace ' +
        variables.ns)
      reason: Forbidden
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/delete-data'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/delete-data'].orValue('')])) || variables.mayApprove ||
        variables.isAdmin
      messageExpression: >-
        "you may not approve the deletion of data: grant the verb approve on " +
        string(request.resource.resource) + ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole
        cluster' : 'the namespace ' + variables.ns)
      reason: Forbidden
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/reconcile-requested-at'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/reconcile-requested-at'].orValue('')]) &&
        variables.annotations[?'faros.pusher.com/reconcile-requested-at'].orValue('').contains(' (forced by
        ')) || variables.mayApprove || variables.isAdmin
      messageExpression: >-
        "you may not force a sync: grant the verb approve on " + string(request.resource.resource) +
        ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole cluster' : 'the namespace ' +
        variables.ns)
      reason: Forbidden
    - expression: >-
        !(variables.hasGate && !(variables.annotations[?'faros.pusher.com/pin'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/pin'].orValue('')])) || variables.mayApprove ||
        variables.isAdmin
      messageExpression: >-
        "you may not pin a track that has a gate: grant the verb approve on " +
        string(request.resource.resource) + ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole
        cluster' : 'the namespace ' + variables.ns)
      reason: Forbidden
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/promote'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/promote'].orValue('')])) || variables.mayApprove ||
        variables.isAdmin
      messageExpression: >-
        "you may not promote a revision: grant the verb approve on " + string(request.resource.resource) +
        ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole cluster' : 'the namespace ' +
        variables.ns)
      reason: Forbidden
    - expression: >-
        !(object != null && has(variables.oldSpec.follow) && (!has(variables.spec.follow) ||
        variables.spec.follow != variables.oldSpec.follow)) || variables.mayApprove || variables.isAdmin
      messageExpression: >-
        "you may not change or remove spec.follow: grant the verb approve on " +
        string(request.resource.resource) + ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole
        cluster' : 'the namespace ' + variables.ns)
      reason: Forbidden
    - expression: >-
        !(object != null && variables.annotations[?'faros.pusher.com/follow-decision'].orValue('') !=
        variables.oldAnnotations[?'faros.pusher.com/follow-decision'].orValue('')) || variables.mayApprove ||
        variables.isAdmin
      messageExpression: >-
        "you may not decide what a follower takes: grant the verb approve on " +
        string(request.resource.resource) + ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole
        cluster' : 'the namespace ' + variables.ns)
      reason: Forbidden
    - expression: >-
        !(object != null && variables.oldSpec.?approval.orValue('') == 'Manual' &&
        variables.spec.?approval.orValue('') != 'Manual') || variables.mayApprove || variables.isAdmin
      messageExpression: >-
        "you may not remove approval: Manual: grant the verb approve on " + string(request.resource.resource)
        + ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole cluster' : 'the namespace ' +
        variables.ns)
      reason: Forbidden
    - expression: >-
        !(object != null && variables.oldSpec.?validation.orValue('') == 'All' &&
        variables.spec.?validation.orValue('') != 'All') || variables.mayApprove || variables.isAdmin
      messageExpression: >-
        "you may not remove validation: All: grant the verb approve on " + string(request.resource.resource) +
        ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole cluster' : 'the namespace ' +
        variables.ns)
      reason: Forbidden
    - expression: '!(object != null && variables.opensWindows) || variables.mayApprove || variables.isAdmin'
      messageExpression: >-
        "you may not widen spec.windows: grant the verb approve on " + string(request.resource.resource) +
        ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole cluster' : 'the namespace ' +
        variables.ns)
      reason: Forbidden
    - expression: >-
        !(object != null && ['Never', 'Guarded',
        'Always'].indexOf(string(variables.spec.?prune.orValue('Guarded'))) > ['Never', 'Guarded',
        'Always'].indexOf(string(variables.oldSpec.?prune.orValue('Guarded')))) || variables.mayApprove ||
        variables.isAdmin
      messageExpression: >-
        "you may not let spec.prune delete more: grant the verb approve on " +
        string(request.resource.resource) + ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole
        cluster' : 'the namespace ' + variables.ns)
      reason: Forbidden
    - expression: >-
        !(variables.hasGate && !(variables.annotations[?'faros.pusher.com/run-delete-hooks'].orValue('') in
        ['', variables.oldAnnotations[?'faros.pusher.com/run-delete-hooks'].orValue('')])) ||
        variables.mayApprove || variables.isAdmin
      messageExpression: >-
        "you may not run the delete hooks of a track that has a gate: grant the verb approve on " +
        string(request.resource.resource) + ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole
        cluster' : 'the namespace ' + variables.ns)
      reason: Forbidden
    - expression: >-
        !(variables.hasGate && (object == null || variables.addsOwner) &&
        !authorizer.group('*').resource('*').namespace(variables.ns).check('delete').allowed()) ||
        variables.mayApprove || variables.isAdmin
      messageExpression: >-
        "you may not delete a track that has a gate, or give it an owner: grant the verb approve on " +
        string(request.resource.resource) + ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole
        cluster' : 'the namespace ' + variables.ns)
      reason: Forbidden
    - expression: request.operation != 'UPDATE' || variables.onlyApproves || variables.isAuthor || !variables.mayApprove
      messageExpression: >-
        "you may approve, but change nothing else: grant the verb update on " +
        string(request.resource.resource) + ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole
        cluster' : 'the namespace ' + variables.ns)
      reason: Forbidden
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/run-delete-hooks'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/run-delete-hooks'].orValue('')])) || variables.isAdmin ||
        authorizer.group('faros.pusher.com').resource(request.resource.resource).namespace(variables.ns).name((object
        == null ? oldObject : object).metadata.name).check('delete').allowed()
      messageExpression: >-
        "you may not run the delete hooks: grant the verb delete on " + string(request.resource.resource) +
        ".faros.pusher.com in " + string(variables.ns == '' ? 'the whole cluster' : 'the namespace ' +
        variables.ns)
      reason: Forbidden
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/approve-sync'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/approve-sync'].orValue('')])) ||
        !variables.annotations[?'faros.pusher.com/approve-sync'].orValue('').contains(' (by ') ||
        variables.annotations[?'faros.pusher.com/approve-sync'].orValue('').substring(variables.annotations[?'faros.pusher.com/approve-sync'].orValue('').indexOf('
        (by ')) == ' (by ' + request.userInfo.username + ')' || oldObject == null && variables.isAdmin
      messageExpression: >-
        "faros.pusher.com/approve-sync names someone else: end it with \" (by " +
        string(request.userInfo.username) + ")\""
      reason: Forbidden
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/approve-prune'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/approve-prune'].orValue('')])) ||
        !variables.annotations[?'faros.pusher.com/approve-prune'].orValue('').contains(' (by ') ||
        variables.annotations[?'faros.pusher.com/approve-prune'].orValue('').substring(variables.annotations[?'faros.pusher.com/approve-prune'].orValue('').indexOf('
        (by ')) == ' (by ' + request.userInfo.username + ')' || oldObject == null && variables.isAdmin
      messageExpression: >-
        "faros.pusher.com/approve-prune names someone else: end it with \" (by " +
        string(request.userInfo.username) + ")\""
      reason: Forbidden
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/pin'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/pin'].orValue('')])) ||
        !variables.annotations[?'faros.pusher.com/pin'].orValue('').contains(' (by ') ||
        variables.annotations[?'faros.pusher.com/pin'].orValue('').substring(variables.annotations[?'faros.pusher.com/pin'].orValue('').indexOf('
        (by ')) == ' (by ' + request.userInfo.username + ')' || oldObject == null && variables.isAdmin
      messageExpression: >-
        "faros.pusher.com/pin names someone else: end it with \" (by " + string(request.userInfo.username) +
        ")\""
      reason: Forbidden
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/promote'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/promote'].orValue('')])) ||
        !variables.annotations[?'faros.pusher.com/promote'].orValue('').contains(' (by ') ||
        variables.annotations[?'faros.pusher.com/promote'].orValue('').substring(variables.annotations[?'faros.pusher.com/promote'].orValue('').indexOf('
        (by ')) == ' (by ' + request.userInfo.username + ')' || oldObject == null && variables.isAdmin
      messageExpression: >-
        "faros.pusher.com/promote names someone else: end it with \" (by " + string(request.userInfo.username)
        + ")\""
      reason: Forbidden
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/changed-by'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/changed-by'].orValue('')])) ||
        !variables.annotations[?'faros.pusher.com/changed-by'].orValue('').contains(' (by ') ||
        variables.annotations[?'faros.pusher.com/changed-by'].orValue('').substring(variables.annotations[?'faros.pusher.com/changed-by'].orValue('').indexOf('
        (by ')) == ' (by ' + request.userInfo.username + ')' || oldObject == null && variables.isAdmin
      messageExpression: >-
        "faros.pusher.com/changed-by names someone else: end it with \" (by " +
        string(request.userInfo.username) + ")\""
      reason: Forbidden
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/relayed'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/relayed'].orValue('')])) ||
        !variables.annotations[?'faros.pusher.com/relayed'].orValue('').contains(' (by ') ||
        variables.annotations[?'faros.pusher.com/relayed'].orValue('').substring(variables.annotations[?'faros.pusher.com/relayed'].orValue('').indexOf('
        (by ')) == ' (by ' + request.userInfo.username + ')' || oldObject == null && variables.isAdmin
      messageExpression: >-
        "faros.pusher.com/relayed names someone else: end it with \" (by " + string(request.userInfo.username)
        + ")\""
      reason: Forbidden
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/reconcile-requested-at'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/reconcile-requested-at'].orValue('')])) ||
        !variables.annotations[?'faros.pusher.com/reconcile-requested-at'].orValue('').contains(' (forced by
        ') ||
        variables.annotations[?'faros.pusher.com/reconcile-requested-at'].orValue('').substring(variables.annotations[?'faros.pusher.com/reconcile-requested-at'].orValue('').indexOf('
        (forced by ')) == ' (forced by ' + request.userInfo.username + ')' || oldObject == null &&
        variables.isAdmin
      messageExpression: >-
        "faros.pusher.com/reconcile-requested-at names someone else: end it with \" (forced by " +
        string(request.userInfo.username) + ")\""
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gittrack-approval
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: gittrack-approval
  validationActions:
    - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gittrack-approver-name
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - faros.pusher.com
        apiVersions:
          - '*'
        operations:
          - UPDATE
        resources:
          - gittracks
          - clustergittracks
  variables:
    - name: annotations
      expression: 'object == null ? dyn({}) : object.metadata.?annotations.orValue({})'
    - name: oldAnnotations
      expression: 'oldObject == null ? dyn({}) : oldObject.metadata.?annotations.orValue({})'
  validations:
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/approve-sync'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/approve-sync'].orValue('')])) ||
        variables.annotations[?'faros.pusher.com/approve-sync'].orValue('').contains(' (by ')
      messageExpression: >-
        "the history cannot name you: use gittrack approve, or end faros.pusher.com/approve-sync with \" (by "
        + string(request.userInfo.username) + ")\""
      reason: Forbidden
    - expression: >-
        !(!(variables.annotations[?'faros.pusher.com/approve-prune'].orValue('') in ['',
        variables.oldAnnotations[?'faros.pusher.com/approve-prune'].orValue('')])) ||
        variables.annotations[?'faros.pusher.com/approve-prune'].orValue('').contains(' (by ')
      messageExpression: >-
        "the history cannot name you: use gittrack approve, or end faros.pusher.com/approve-prune with \" (by
        " + string(request.userInfo.username) + ")\""
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gittrack-approver-name
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: gittrack-approver-name
  validationActions:
    - Warn
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gittrack-allowed-repositories
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - ''
        apiVersions:
          - '*'
        operations:
          - UPDATE
        resources:
          - namespaces
          - namespaces/status
          - namespaces/finalize
  variables:
    - name: annotations
      expression: 'object == null ? dyn({}) : object.metadata.?annotations.orValue({})'
    - name: oldAnnotations
      expression: 'oldObject == null ? dyn({}) : oldObject.metadata.?annotations.orValue({})'
  validations:
    - expression: >-
        !(variables.annotations.exists(key, key == 'faros.pusher.com/allowed-repositories' && !(key in
        variables.oldAnnotations && variables.oldAnnotations[key] == variables.annotations[key])) ||
        variables.oldAnnotations.exists(key, key == 'faros.pusher.com/allowed-repositories' && !(key in
        variables.annotations && variables.annotations[key] == variables.oldAnnotations[key]))) ||
        authorizer.group('').resource('namespaces').namespace('').name(request.name).check('patch').allowed()
      messageExpression: >-
        "you may not change faros.pusher.com/allowed-repositories on the Namespace " + string(request.name) +
        ": grant the verb patch on namespaces with a ClusterRoleBinding"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gittrack-allowed-repositories
  labels:
    app.kubernetes.io/name: gittrack
    app.kubernetes.io/component: controller
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: gittrack-allowed-repositories
  validationActions:
    - Deny
