package org.quoth.app;

import android.media.AudioFormat;
import android.media.AudioRecord;
import android.media.AudioRecordingConfiguration;
import android.media.MediaRecorder;
import android.os.Build;
import java.io.IOException;

/** Records mono 16-bit audio. Every IOException that it throws has a message that is fit to show to the user. */
public class Microphone {
    private static final String TAKEN = "a call or another app has the microphone";
    private static final int BYTES_A_SAMPLE = 2;
    // Python can be late to read while a model runs, and audio that overflows the buffer is lost without an error.
    private static final int BUFFER_SECONDS = 2;

    private final AudioRecord record;
    private final byte[] tenthOfASecond;

    /** Opens the microphone, and starts recording this many samples a second. */
    public Microphone(int rate) throws IOException {
        tenthOfASecond = new byte[rate / 10 * BYTES_A_SAMPLE];
        try {
            // VOICE_RECOGNITION has no gain control or noise suppression, which would blur what tells voices apart.
            record = new AudioRecord(MediaRecorder.AudioSource.VOICE_RECOGNITION, rate, AudioFormat.CHANNEL_IN_MONO,
                    AudioFormat.ENCODING_PCM_16BIT, rate * BYTES_A_SAMPLE * BUFFER_SECONDS);
        } catch (IllegalArgumentException | SecurityException refused) {
            throw new IOException("the microphone cannot be opened", refused);
        }
        if (record.getState() != AudioRecord.STATE_INITIALIZED) {
            close();
            throw new IOException("the microphone cannot be opened; check that Quoth may use it");
        }
        record.startRecording();
        // Before Android 10, the app that opened the microphone first keeps it.
        if (record.getRecordingState() != AudioRecord.RECORDSTATE_RECORDING) {
            close();
            throw new IOException(TAKEN);
        }
    }

    /** Waits for a tenth of a second of audio, and returns it in a buffer that the next call overwrites. */
    public byte[] read() throws IOException {
        if (record.read(tenthOfASecond, 0, tenthOfASecond.length) != tenthOfASecond.length) {
            throw new IOException("the microphone stopped giving sound");
        }
        // From Android 10 on, the app that loses the microphone gets zeros and no error.
        if (Build.VERSION.SDK_INT >= Build.VERSION_CODES.Q && allZeros()) {
            AudioRecordingConfiguration configuration = record.getActiveRecordingConfiguration();
            if (configuration != null && configuration.isClientSilenced()) {
                throw new IOException(TAKEN);
            }
        }
        return tenthOfASecond;
    }

    /** Releases the microphone. */
    public void close() {
        record.release();
    }

    private boolean allZeros() {
        for (byte value : tenthOfASecond) {
            if (value != 0) {
                return false;
            }
        }
        return true;
    }
}
