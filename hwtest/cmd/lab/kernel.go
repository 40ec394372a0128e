package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// kernel is a series of Debian's, by the package that depends on its newest build.
type kernel struct{ series, metaPackage string }

var kernels = []kernel{{"6.1", "linux-image-amd64"}, {"6.12", "linux-image-6.12-amd64"}}

// image is an unpacked kernel package.
type image struct{ root, version string }

// fetch unpacks the kernel into the user's cache, unless it is there. It installs nothing.
func (k kernel) fetch(ctx context.Context) (image, error) {
	depends, err := output(exec.CommandContext(ctx, "apt-cache", "depends", k.metaPackage))
	if err != nil {
		return image{}, err
	}
	match := regexp.MustCompile(`: linux-image-(` + regexp.QuoteMeta(k.series) + `\.\S+)`).FindStringSubmatch(depends)
	if match == nil {
		return image{}, fmt.Errorf("%s does not bring a %s kernel here; hwtest needs Debian 12", k.metaPackage, k.series)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return image{}, err
	}
	i := image{filepath.Join(cache, "airbridge-hwtest", match[1]), match[1]}
	if _, err := os.Stat(i.root); err == nil {
		return i, nil
	}
	log.Printf("fetching linux-image-%s", i.version)
	return i, unpack(ctx, i.root, i.version, "linux-image-"+i.version)
}

// unpack downloads packages and unpacks them into a new folder. With a kernel's version it indexes the modules, and
// without one it gathers everything under usr, as the machine has it.
func unpack(ctx context.Context, root, kernelVersion string, packages ...string) error {
	_, err := output(exec.CommandContext(ctx, "bash", append([]string{"-euc", unpackScript, "unpack", root, kernelVersion}, packages...)...))
	return err
}

// unpackScript gives the folder its name only when it is complete.
const unpackScript = `
mkdir -p "$(dirname "$1")"
partial=$(mktemp -d "$1.XXXXXX")
trap 'rm -rf "$partial"' EXIT
cd "$partial"
apt-get download -qq "${@:3}"
for package in ./*.deb; do dpkg-deb -x "$package" root; done
if [ -z "$2" ]; then
  for old in bin sbin lib; do [ ! -d "root/$old" ] || cp -al "root/$old" root/usr/; done
fi
[ -e root/lib ] || ln -s usr/lib root/lib
[ -z "$2" ] || depmod -b root "$2"
mv -T root "$1"
`
