package formats

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// A codec is a file format, and the extensions that stand for it.
type codec struct {
	read  func(Source, Options) (*Sheet, error)
	write func(io.Writer, *Table) error
}

func codecFor(name string) codec {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".arrow", ".feather", ".ipc":
		return codec{readArrow, WriteArrow}
	case ".arrows":
		return codec{read: readArrow}
	case ".parquet", ".pq":
		return codec{readParquet, writeParquet}
	case ".npy":
		return codec{readNpy, writeNpy}
	case ".npz":
		return codec{readNpz, writeNpz}
	case ".csv":
		return codec{readText, WriteCSV}
	case ".json":
		return codec{write: WriteJSON}
	}
	return codec{read: readText}
}

// CheckWritable reports an extension that Write does not know.
func CheckWritable(name string) error {
	if codecFor(name).write == nil {
		return fmt.Errorf("%s: the name must end in .arrow, .parquet, .csv, .json, .npy or .npz", name)
	}
	return nil
}

// Write writes a table in the format of the extension of name. Arrow and Parquet keep the metadata.
func Write(w io.Writer, name string, t *Table) error {
	if err := CheckWritable(name); err != nil {
		return err
	}
	err := t.Validate()
	if err == nil {
		err = codecFor(name).write(w, t)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// ReadFile reads the table in a file, as Read does.
func ReadFile(path string) (*Table, error) {
	return tableOf(OpenSheet(path, path, Options{}))
}

// Read reads a table in the format of the extension of name. Any extension that is not Arrow's,
// Parquet's or NumPy's stands for delimited text. Errors start with the name.
func Read(name string, src Source) (*Table, error) {
	return tableOf(readSheet(name, src, Options{}))
}

func tableOf(sheet *Sheet, err error) (*Table, error) {
	if err == nil {
		err = sheet.checkStrayText()
	}
	if err != nil {
		return nil, err
	}
	return sheet.Table, nil
}

// Options say what a file does not.
type Options struct {
	// Names replace the names of all columns, or of just those that the file leaves unnamed.
	Names []string
	// Time names the time column, t by default. It helps to find the header of a text file. If it is
	// stored as float32 it is read as the decimals that were meant: 0.2, not 0.20000000298.
	Time string
	// Decimal is the decimal mark of a text file, "." or ",". By default its numbers tell.
	Decimal string
	// Threads is how many CPUs to use, by default all.
	Threads int
}

// OpenSheet reads the file at path as Read would read one called name, and keeps what it learned of its layout.
func OpenSheet(path, name string, options Options) (*Sheet, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return readSheet(name, io.NewSectionReader(file, 0, info.Size()), options)
}

func readSheet(name string, src Source, options Options) (sheet *Sheet, err error) {
	options.Time = cmp.Or(options.Time, "t")
	options.Threads = cmp.Or(options.Threads, runtime.GOMAXPROCS(0))
	switch read := codecFor(name).read; {
	case read == nil:
		err = errors.New("JSON is only written; save the table as CSV, Arrow, Parquet or NumPy, or a model as Arrow or Parquet")
	case src.Size() == 0:
		err = errors.New("the file is empty")
	default:
		sheet, err = read(src, options)
	}
	if err == nil {
		sheet.name = name
		err = sheet.finish(options)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return sheet, nil
}
