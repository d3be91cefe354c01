package preview

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/jpeg"
	"slices"
	"testing"
)

// exif has the maker's name, and then the orientation.
func exif(order binary.AppendByteOrder, orientation int) []byte {
	data := []byte("MM")
	if order == binary.LittleEndian {
		data = []byte("II")
	}
	data = order.AppendUint16(order.AppendUint32(order.AppendUint16(data, 42), 8), 2)
	for _, entry := range [][3]uint16{{0x010f, 2, 0}, {0x0112, 3, uint16(orientation)}} {
		data = order.AppendUint32(order.AppendUint16(order.AppendUint16(data, entry[0]), entry[1]), 1)
		data = append(order.AppendUint16(data, entry[2]), 0, 0)
	}
	return order.AppendUint32(data, 0)
}

func pngWith(tb testing.TB, m image.Image, exif []byte) []byte {
	const afterHeader = 33
	file, chunk := encodePNG(tb, m), append([]byte("eXIf"), exif...)
	size, sum := binary.BigEndian.AppendUint32(nil, uint32(len(exif))), binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(chunk))
	return slices.Concat(file[:afterHeader], size, chunk, sum, file[afterHeader:])
}

// The EXIF standard gives each orientation as the sides on which the stored first row and first column belong.
func TestEachOrientation(t *testing.T) {
	stored := &image.Gray{Pix: []byte("abcdef"), Stride: 3, Rect: image.Rect(0, 0, 3, 2)}
	for orientation, want := range []string{
		"abc/def/", "abc/def/", "cba/fed/", "fed/cba/", "def/abc/", "ad/be/cf/", "da/eb/fc/", "fc/eb/da/", "cf/be/ad/", "abc/def/",
	} {
		m, got := decode(t, pngWith(t, stored, exif(binary.BigEndian, orientation))).(*image.Gray), ""
		for line := range slices.Chunk(m.Pix, m.Stride) {
			got += string(line) + "/"
		}
		if got != want {
			t.Errorf("orientation %d: got %s, want %s", orientation, got, want)
		}
	}
}

func TestOrientationInEachFormat(t *testing.T) {
	var plain bytes.Buffer
	must(t, jpeg.Encode(&plain, flag(8, 8), nil))
	for _, order := range []binary.AppendByteOrder{binary.BigEndian, binary.LittleEndian} {
		tags := exif(order, 6)
		for format, file := range map[string][]byte{
			"tiff": tags,
			"png":  pngWith(t, flag(8, 8), tags),
			"jpeg": slices.Concat([]byte("\xff\xd8\xff\xe1\x00\x05xmp\xff\xe1\x00"), []byte{byte(8 + len(tags))}, []byte(exifHeader), tags, plain.Bytes()[2:]),
			"webp": slices.Concat([]byte("RIFF\x00\x00\x00\x00WEBPICCP\x03\x00\x00\x00odd\x00EXIF"), []byte{byte(len(tags)), 0, 0, 0}, tags),
		} {
			if got := orientationOf(file, format); got != 6 {
				t.Errorf("%s, %v: got %d", format, order, got)
			}
			for end := range min(len(file), 100) {
				if got := orientationOf(file[:end], format); got != 0 && got != 6 {
					t.Errorf("%s, cut to %d bytes: got %d", format, end, got)
				}
			}
		}
	}
}

func FuzzOrientation(f *testing.F) {
	tags := exif(binary.LittleEndian, 6)
	f.Add(tags)
	f.Add(pngWith(f, flag(1, 1), tags))
	f.Add(slices.Concat([]byte("\xff\xd8\xff\xe1\x00\x40"+exifHeader), tags))
	f.Add(slices.Concat([]byte("RIFF\x00\x00\x00\x00WEBPEXIF\x40\x00\x00\x00"), tags))
	f.Fuzz(func(t *testing.T, file []byte) {
		for _, format := range []string{"tiff", "png", "jpeg", "webp"} {
			size := upright(image.NewRGBA(image.Rect(0, 0, 3, 2)), orientationOf(file, format)).Rect.Size()
			if size != image.Pt(3, 2) && size != image.Pt(2, 3) {
				t.Errorf("as %s, a picture of 3 by 2 becomes %v", format, size)
			}
		}
	})
}
