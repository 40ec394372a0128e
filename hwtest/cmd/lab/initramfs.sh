# Writes the guest's initramfs to standard output: initramfs.sh KERNEL_ROOT VERSION, with the guest's init on standard input.
set -euo pipefail
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cd "$stage"
mkdir -p bin modules lib/firmware root
cp /bin/busybox bin/
cp -L /lib/firmware/regulatory.db /lib/firmware/regulatory.db.p7s lib/firmware/
install -m 755 /dev/stdin init

# Nothing loads on demand, and without ctr and ccm the kernel has no CCMP. iwd does all its cryptography in the kernel.
for name in overlay algif_hash algif_skcipher ecb cbc md4 des_generic sha512_generic virtio_pci 9pnet_virtio 9p ctr ccm gcm cmac tun veth bridge nf_tables nft_chain_nat nft_masq nft_ct sch_netem mac80211_hwsim; do
  modprobe -d "$1" -S "$2" --show-depends "$name"
done | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
  name=$(basename "$module" .xz)
  xz --decompress --stdout --force "$module" >"modules/$name"
  echo "$name" >>modules/order
done
find . | cpio --quiet -o -H newc
