#!/usr/bin/env bash
# Runs Go packages' tests on the AVX-512 path of a CPU that lacks it. qemu cannot
# do that, so Bochs emulates an Ice Lake, which has VNNI, with no network, and boots Linux from a
# CD image that holds the test binaries. It shows correctness, never speed.
#
#   avx512.sh PACKAGE...
#
# Needs Debian's bochs bochs-term bochsbios vgabios isolinux syslinux-common
# xorriso cpio busybox-static. Optional variables:
#   KERNEL     an x86-64 vmlinuz; by default Debian's is fetched with apt-get download
#   TESTFLAGS  for each test binary, such as -test.run=Sums
#   INCLUDE    folders to copy into the machine, at the same paths
#   LIMIT      seconds before giving up (600)
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{cd,root/{dev,tests,tmp}}

# On this CPU the default garbage collector uses AVX-512 too, and in Bochs 2.7 it corrupts the heap.
for package in "$@"; do
	GOEXPERIMENT=nogreenteagc CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go test -c -ldflags=-s -o "$work/root/tests/" "$package"
done
for folder in ${INCLUDE:-}; do
	cp -rL --parents "$folder" "$work/root"
done
if [[ -n ${KERNEL:-} ]]; then
	cp "$KERNEL" "$work/cd/vmlinuz"
fi
cd "$work"
if [[ ! -e cd/vmlinuz ]]; then
	apt-get -qq download "$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')" 2>apt.log ||
		{ cat apt.log; exit 1; }
	dpkg-deb --fsys-tarfile linux-image-*.deb | tar -xO --wildcards './boot/vmlinuz-*' >cd/vmlinuz
fi

cp "$(command -v busybox)" root/busybox
cat >root/init <<INIT
#!/busybox sh
/busybox mount -t devtmpfs dev /dev
exec 3>/dev/ttyS1
/busybox stty -F /dev/ttyS1 115200
verdict=passed
for test in /tests/*; do
	EMBAUDIT_SIMD=avx512 EMBAUDIT_TEST_CODES=1 \$test -test.v ${TESTFLAGS:-} >/dev/ttyS1 2>&1 || verdict=failed
done
echo "verdict: \$verdict" >/dev/ttyS1
/busybox stty -F /dev/ttyS1 115200 # waits for the output to drain
/busybox poweroff -f
INIT
chmod +x root/init
(cd root && find . | cpio --quiet -o -H newc) >cd/initrd

# Bochs 2.7 misreports the compact XSAVE area and that of protection keys, and Linux
# would answer by turning AVX off. CPUID bits 321, 323 and 515 are XSAVEC, XSAVES and
# PKU. With 580, FSRM, the boot hangs. Setting up tracing would take half of the boot.
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 cd
echo 'default /vmlinuz initrd=/initrd console=ttyS0,115200 quiet mitigations=off' \
	'cryptomgr.notests clearcpuid=321,323,515,580 initcall_blacklist=trace_eval_init,tracer_init_tracefs' \
	'panic=-1 reboot=t' >cd/isolinux.cfg
xorriso -as mkisofs -quiet -o cd.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table cd 2>/dev/null

cat >bochsrc <<'RC'
cpu: model=corei7_icelake_u, ips=200000000, reset_on_triple_fault=0
megs: 768
romimage: file=/usr/share/bochs/BIOS-bochs-latest, options=fastboot
vgaromimage: file=/usr/share/bochs/VGABIOS-lgpl-latest
ata0-master: type=cdrom, path=cd.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console.log
com2: enabled=1, mode=file, dev=tests.log
display_library: term
speaker: enabled=0
sound: driver=dummy
panic: action=fatal
log: bochs.log
RC
touch console.log tests.log
echo continue >debugger
TERM=vt100 timeout -s KILL "${LIMIT:-600}" bochs -q -f bochsrc -rc debugger </dev/null >screen.log 2>&1 || true

grep -v '^=== ' tests.log || true
if ! grep -q '^verdict: passed' tests.log; then
	tail -n 20 console.log bochs.log screen.log >&2
	exit 1
fi
if ! grep -q -- '--- PASS: .*/avx512' tests.log; then
	echo 'no test ran on the AVX-512 path' >&2
	exit 1
fi
