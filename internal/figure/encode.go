package figure

import (
	"bytes"
	"context"
	"image"
	"image/gif"
	"image/png"
	"math"
	"strings"

	scaling "golang.org/x/image/draw"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// The dots per inch of a PNG and of a GIF.
const resolution, movieResolution = 200, 120

// portable adds fonts with Liberation Sans's measures, for machines that lack it, rounds lines as a PNG has
// them, and corrects the type that vgsvg gives its images. Text cannot match, since its quotes are escaped.
var portable = []string{
	`style="font-family:Liberation Sans;`, `style="font-family:Liberation Sans,Arial,Helvetica,sans-serif;`,
	`href="data:image/jpg;`, `href="data:image/png;`,
	`<image `, `<image preserveAspectRatio="none" `,
	`<svg `, `<svg stroke-linejoin="round" stroke-linecap="round" `,
}

// SVG draws the figure, which needs a panel, with its text as text.
func (f *Figure) SVG() ([]byte, error) {
	s := f.layOut()
	canvas := vgsvg.New(s.width, s.height)
	s.draw(draw.New(canvas))
	var text strings.Builder
	_, err := canvas.WriteTo(&text)
	return []byte(strings.NewReplacer(portable...).Replace(text.String())), err
}

// PNG draws the figure, which needs a panel.
func (f *Figure) PNG() ([]byte, error) {
	var file bytes.Buffer
	err := png.Encode(&file, f.raster(resolution))
	return file.Bytes(), err
}

func (f *Figure) raster(dpi int) image.Image {
	s := f.layOut()
	canvas := vgimg.NewWith(vgimg.UseWH(s.width, s.height), vgimg.UseDPI(dpi))
	s.draw(draw.New(crisp{canvas}))
	return canvas.Image()
}

// crisp places images on whole dots. vgimg would interpolate, which blurs them and takes most of the time.
type crisp struct{ *vgimg.Canvas }

func (c crisp) DrawImage(place vg.Rectangle, picture image.Image) {
	_, height := c.Size()
	dot := func(length vg.Length) int { return int(math.Round(length.Dots(c.DPI()))) }
	target := image.Rect(dot(place.Min.X), dot(height-place.Max.Y), dot(place.Max.X), dot(height-place.Min.Y))
	scaling.NearestNeighbor.Scale(c.Image(), target, picture, picture.Bounds(), scaling.Over, nil)
}

// GIF draws figures of one layout as the frames of a grey movie that loops.
func GIF(ctx context.Context, frames []*Figure) ([]byte, error) {
	const greys, hundredths = 64, 8
	movie, palette := &gif.GIF{}, Grey.palette(greys)
	for _, frame := range frames {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		drawn := frame.raster(movieResolution).(*image.RGBA)
		grey := image.NewPaletted(drawn.Bounds(), palette)
		for i := range grey.Pix {
			grey.Pix[i] = uint8(math.Round(float64(drawn.Pix[4*i+1]) * (greys - 1) / 0xff))
		}
		movie.Image, movie.Delay = append(movie.Image, grey), append(movie.Delay, hundredths)
		movie.Config = image.Config{ColorModel: palette, Width: grey.Rect.Dx(), Height: grey.Rect.Dy()}
	}
	var file bytes.Buffer
	err := gif.EncodeAll(&file, movie)
	return file.Bytes(), err
}
