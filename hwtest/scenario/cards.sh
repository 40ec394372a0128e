# Runs scenarios on two cards of this machine: cards.sh INTERFACE INTERFACE [TESTS], with the lab's programs on the path.
# The cards move into network namespaces that only this run holds, so they come back however it ends.
export AIRBRIDGE_CARDS="$1 $2"
mkdir -p /run/netns
exec unshare --mount sh -ec 'mount -t tmpfs tmpfs /run/netns; exec scenario -test.v -test.run "$0"' \
  "${3:-^Test(HardwareTwoCards|Join|Host|StrategiesTogether)$}"
