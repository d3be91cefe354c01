package preview

import (
	"bytes"
	"image"
	"image/color"
	_ "image/gif" // decoder
	"image/jpeg"
	"image/png"
	"sync"

	_ "golang.org/x/image/bmp" // decoder
	"golang.org/x/image/draw"
	_ "golang.org/x/image/tiff" // decoder
	_ "golang.org/x/image/webp" // decoder

	"github.com/embaudit/embaudit/pipeline/internal/outputs/audit"
)

const (
	// A thumbnail fits in a square of this side, and that of an extra row in a smaller one.
	side, extraSide = 128, 56

	maxPixels = 40_000_000 // a few hundred MB once decoded, at worst
	maxBytes  = 32 << 20
)

// pngEncoder reuses its compressors, each of which is far larger than a thumbnail.
var pngEncoder = png.Encoder{BufferPool: new(bufferPool)}

type bufferPool struct{ pool sync.Pool }

func (p *bufferPool) Get() *png.EncoderBuffer {
	buffer, _ := p.pool.Get().(*png.EncoderBuffer)
	return buffer
}

func (p *bufferPool) Put(buffer *png.EncoderBuffer) { p.pool.Put(buffer) }

// decodingBytes returns the memory that it takes to decode an image, or 0 if that is not to be tried.
func decodingBytes(data []byte) int64 {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || size.Width <= 0 || size.Height <= 0 || size.Width > maxPixels/size.Height {
		return 0
	}
	perPixel := 4
	switch size.ColorModel {
	case color.YCbCrModel:
		perPixel = 3
	case color.RGBA64Model, color.NRGBA64Model, color.CMYKModel:
		perPixel = 8
	}
	const progressive, interlacedAt = "\xff\xc2", 28
	switch {
	case format == "jpeg" && bytes.Contains(data, []byte(progressive)): // every coefficient is held
		perPixel *= 5
	case format == "png" && data[interlacedAt] != 0, format == "tiff", format == "webp":
		perPixel *= 2
	}
	return int64(perPixel*size.Width*size.Height) + 1
}

// thumbnail returns the image in data, upright, shrunk and encoded afresh so that
// none of the user's bytes reach a browser. It is empty if data is no usable image.
func thumbnail(data []byte, side int) audit.Preview {
	if decodingBytes(data) == 0 {
		return audit.Preview{}
	}
	picture, format, err := image.Decode(bytes.NewReader(data))
	if err != nil || picture.Bounds().Empty() {
		return audit.Preview{}
	}
	small := inGrey(upright(shrink(picture, side), orientationOf(data, format)))

	// Icons and drawings are smaller as PNG, photographs as JPEG, whose tables
	// alone outweigh a tiny PNG.
	var exact, lossy bytes.Buffer
	if pngEncoder.Encode(&exact, small) != nil || jpeg.Encode(&lossy, small, &jpeg.Options{Quality: 75}) != nil {
		return audit.Preview{}
	}
	if exact.Len() <= 2*lossy.Len() {
		return audit.Preview{Image: exact.Bytes(), MediaType: "image/png"}
	}
	return audit.Preview{Image: lossy.Bytes(), MediaType: "image/jpeg"}
}

// shrink fits picture into a square, on white. It never enlarges.
func shrink(picture image.Image, side int) *image.RGBA {
	from := picture.Bounds()
	longest := max(from.Dx(), from.Dy(), side)
	to := image.Rect(0, 0, max(1, from.Dx()*side/longest), max(1, from.Dy()*side/longest))

	// Filtering every pixel of a photograph costs more than decoding it, so
	// sample it down to four times the final size first.
	if longest > 4*side {
		sampled := image.NewRGBA(image.Rect(0, 0, 4*to.Dx(), 4*to.Dy()))
		draw.ApproxBiLinear.Scale(sampled, sampled.Rect, picture, from, draw.Src, nil)
		picture, from = sampled, sampled.Rect
	}
	small := image.NewRGBA(to)
	draw.Draw(small, to, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(small, to, picture, from, draw.Over, nil)
	return small
}

// inGrey drops the colour channels of a picture that has no use for them, which makes its file smaller.
func inGrey(picture *image.RGBA) image.Image {
	grey := image.NewGray(picture.Rect)
	for i := range grey.Pix {
		pixel := picture.Pix[4*i:]
		if pixel[0] != pixel[1] || pixel[0] != pixel[2] {
			return picture
		}
		grey.Pix[i] = pixel[0]
	}
	return grey
}
