fn main() {
    // The linker otherwise pads every call and address to five bytes.
    println!("cargo::rustc-link-arg=--compress-relocations");
}
