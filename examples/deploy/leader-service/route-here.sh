#!/bin/sh
# Points the Service at this pod, and then becomes the given command. `leasehold run` starts it on each term.
set -eu

account=${SERVICE_ACCOUNT_DIRECTORY:-/var/run/secrets/kubernetes.io/serviceaccount}
case $KUBERNETES_SERVICE_HOST in
  *:*) server=[$KUBERNETES_SERVICE_HOST] ;;
  *) server=$KUBERNETES_SERVICE_HOST ;;
esac
# A slice holds addresses of one family.
case $POD_IP in
  *:*) slice=billing-leader-ipv6 ;;
  *) slice=billing-leader ;;
esac
slices=https://$server:$KUBERNETES_SERVICE_PORT/apis/discovery.k8s.io/v1/namespaces/$POD_NAMESPACE/endpointslices

# The token goes through a pipe, to keep it out of the list of processes.
printf 'Authorization: Bearer %s\n' "$(cat "$account/token")" |
  curl --globoff --silent --show-error --fail --max-time 5 --retry 3 --output /dev/null --cacert "$account/ca.crt" \
    --request PATCH --header @- --header 'Content-Type: application/merge-patch+json' \
    --data "{\"endpoints\": [{\"addresses\": [\"$POD_IP\"], \"conditions\": {\"ready\": true}}]}" "$slices/$slice"
exec "$@"
