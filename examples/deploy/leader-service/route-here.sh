#!/bin/sh
# Points the Service at this pod, and then becomes the given command. `leasehold run` starts it on each term.
set -eu

account=${SERVICE_ACCOUNT_DIRECTORY:-/var/run/secrets/kubernetes.io/serviceaccount}
slices=https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT/apis/discovery.k8s.io/v1/namespaces/$POD_NAMESPACE/endpointslices

# The token goes through a pipe, to keep it out of the list of processes.
printf 'Authorization: Bearer %s\n' "$(cat "$account/token")" |
  curl --silent --show-error --fail --max-time 5 --retry 3 --output /dev/null --cacert "$account/ca.crt" \
    --request PATCH --header @- --header 'Content-Type: application/merge-patch+json' \
    --data "{\"endpoints\": [{\"addresses\": [\"$POD_IP\"], \"conditions\": {\"ready\": true}}]}" "$slices/billing-leader"
exec "$@"
