package formats

import (
	"fmt"
	"io"
	"os"
)

// ReadFile reads the table in a file, as Read does.
func ReadFile(path string) (*Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return Read(path, io.NewSectionReader(file, 0, info.Size()))
}

// Read reads a table in the format of the extension of name. Errors start with the name.
func Read(name string, src Source) (*Table, error) {
	table, err := ReadArrow(src)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return table, nil
}
