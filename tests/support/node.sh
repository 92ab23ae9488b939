#!/bin/sh
# Pid 1 of a node's own mount, pid, uts, ipc and cgroup namespaces. When it ends, all pods do.
# Arguments: the cgroup hierarchies. The folder that it runs in has the programs' settings.
set -eu
hostname node
mount -t sysfs none /sys
for folder in /run /var/lib /var/log /sys/fs/cgroup; do mount -t tmpfs none "$folder"; done
for name in "$@"; do
  options=$name
  [ "$name" != systemd ] || options=none,name=systemd
  mkdir "/sys/fs/cgroup/$name"
  mount -t cgroup -o "$options" none "/sys/fs/cgroup/$name"
done

# kubelet insists on these values, which belong to the whole machine. It is shown private files.
pretend() {
  echo "$2" >"/run/${1##*/}"
  mount --bind "/run/${1##*/}" "/proc/sys/$1"
}
pretend vm/overcommit_memory 1
pretend vm/panic_on_oom 0
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend kernel/keys/root_maxkeys 1000000
pretend kernel/keys/root_maxbytes 25000000
mount --make-rshared /

containerd --config containerd.toml >containerd.log 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.1; done
kubelet --config kubelet.json --kubeconfig admin.kubeconfig --node-ip "$ADDRESS" \
  --root-dir "$PWD/kubelet" --cert-dir "$PWD/kubelet-certs" &
wait
