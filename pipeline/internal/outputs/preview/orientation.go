package preview

import (
	"bytes"
	"encoding/binary"
	"image"
)

// upright turns a picture as its EXIF orientation, from 1 to 8, asks.
func upright(picture *image.RGBA, orientation int) *image.RGBA {
	if orientation < 2 || orientation > 8 {
		return picture
	}
	w, h := picture.Rect.Dx(), picture.Rect.Dy()
	transposed := orientation >= 5
	if transposed {
		w, h = h, w
	}
	// After any transposition, each group of four goes: as is, mirrored, both mirrored and flipped, flipped.
	mirrored, flipped := orientation%4 >= 2, orientation%4 == 3 || orientation%4 == 0
	turned := image.NewRGBA(image.Rect(0, 0, w, h))
	for y := range h {
		for x := range w {
			from := image.Pt(x, y)
			if mirrored {
				from.X = w - 1 - x
			}
			if flipped {
				from.Y = h - 1 - y
			}
			if transposed {
				from.X, from.Y = from.Y, from.X
			}
			turned.SetRGBA(x, y, picture.RGBAAt(from.X, from.Y))
		}
	}
	return turned
}

// orientationOf returns the EXIF orientation of an image file, or 0.
func orientationOf(file []byte, format string) int {
	const orientationTag, entryBytes = 0x0112, 12
	exif := bytes.TrimPrefix(exifOf(file, format), []byte(exifHeader))
	if len(exif) < 8 {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if exif[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := skip(exif, uint64(order.Uint32(exif[4:])))
	if len(directory) < 2 {
		return 0
	}
	entries := directory[2:]
	for n := order.Uint16(directory); n > 0 && len(entries) >= entryBytes; n, entries = n-1, entries[entryBytes:] {
		if order.Uint16(entries) == orientationTag {
			return int(order.Uint16(entries[8:]))
		}
	}
	return 0
}

const exifHeader = "Exif\x00\x00"

// exifOf returns a file from the start of its EXIF data, which has the form of a TIFF file.
func exifOf(file []byte, format string) []byte {
	switch format {
	case "tiff":
		return file
	case "jpeg":
		const app1, scan = 0xe1, 0xda
		for rest := skip(file, 2); len(rest) >= 4 && rest[1] != scan; rest = skip(rest, 2+uint64(binary.BigEndian.Uint16(rest[2:]))) {
			if rest[1] == app1 && bytes.HasPrefix(rest[4:], []byte(exifHeader)) {
				return rest[4:]
			}
		}
	case "png":
		for rest := skip(file, 8); len(rest) >= 8; rest = skip(rest, 12+uint64(binary.BigEndian.Uint32(rest))) {
			if string(rest[4:8]) == "eXIf" {
				return rest[8:]
			}
		}
	case "webp": // whose chunks are padded to an even length
		for rest := skip(file, 12); len(rest) >= 8; rest = skip(rest, (9+uint64(binary.LittleEndian.Uint32(rest[4:])))&^1) {
			if string(rest[:4]) == "EXIF" {
				return rest[8:]
			}
		}
	}
	return nil
}

func skip(data []byte, n uint64) []byte { return data[min(n, uint64(len(data))):] }
