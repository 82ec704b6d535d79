apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: quoting
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [karpenter.k8s.aws]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [ec2nodeclasses]
  validations:
    - expression: object.spec.role != 'refused'
      # Only a part of it, which no search for the whole script would find.
      messageExpression: "'cannot run ' + object.spec.userData.split(' and')[0]"
    - expression: object.spec.role != 'quoted'
      messageExpression: "'cannot drop ' + oldObject.spec.userData"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: quoting
spec:
  policyName: quoting
  validationActions: [Deny]
