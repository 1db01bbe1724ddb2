package ensemble

// FrameWidthKey is the metadata key under which a movie keeps how many pixels make one row of a frame.
const FrameWidthKey = "driftline.frame_width"
