#!/bin/busybox sh
# The guest's init. The host's root is shared read-only, and one folder of it writable, at /run/work.
/bin/busybox --install -s /bin
while read -r module; do
  case $module in
    mac80211_hwsim*) insmod "/modules/$module" radios=7 ;;
    *) insmod "/modules/$module" ;;
  esac
done </modules/order
mount -t 9p -o trans=virtio,version=9p2000.L,msize=524288,cache=loose,ro host /root
mount -t proc proc /root/proc
mount -t sysfs sysfs /root/sys
mount -t devtmpfs devtmpfs /root/dev
ln -s /proc/self/fd/0 /root/dev/stdin
mount -t tmpfs -o mode=755 tmpfs /root/run
mkdir /root/run/work
mount -t 9p -o trans=virtio,version=9p2000.L,msize=524288 work /root/run/work
chroot /root /bin/sh /run/work/command
poweroff -f
